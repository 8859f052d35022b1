description: "For `stability`: relabelling the nodes relabels a GNN's output, and changes nothing else."
dtype: float64
world:
  kind: signal
  graph: {generator: random_geometric_graph, args: {n: 50, radius: 0.25}}
controller:
  kind: gnn
  shift: adjacency
  scale: spectral
  layers:                    # taps are [K][in][out]
    - {taps: [[[0.6, -0.4]], [[0.9, 0.7]], [[-0.5, 0.8]]], bias: [0.1, -0.1], activation: relu}
    - {taps: [[[0.8], [-0.6]], [[0.5], [0.9]], [[-0.7], [0.3]]], activation: tanh}
engine: {kind: ray}
stability:
  claim: {kind: equivariance, permutations: 10}
