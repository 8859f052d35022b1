description: A filter that runs on a cautious estimate of its graph.
dtype: float64
world:
  kind: signal               # with no signal file, a random signal
  graph: {generator: random_geometric_graph, args: {n: 40, radius: 0.3}}
controller:
  kind: gnn
  shift: adjacency
  scale: spectral
  layers:
    - {taps: [0.5, 0.3, 0.2], activation: tanh}
links:
  - kind: swap                 # the same nodes, with only the shorter links
    graph: {generator: random_geometric_graph, args: {n: 40, radius: 0.25}}
