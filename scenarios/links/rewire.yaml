description: A filter on a graph with a fifth of its links moved.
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
  - kind: rewire
    fraction: 0.2
