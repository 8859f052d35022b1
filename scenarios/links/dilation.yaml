description: A filter whose shift is 10% too large.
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
  - kind: dilation
    epsilon: 0.1
