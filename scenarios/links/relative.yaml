description: A filter under the paper's relative perturbation.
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
  - kind: relative
    epsilon: 0.1             # or matrix: a file that holds E
