description: A two-layer GNN applied once to a signal on a graph, with a fifth of its messages lost.
dtype: float64
world:
  kind: signal
  graph: {generator: karate_club_graph}    # or {file: edges.csv}
  # signal: values.csv       # node labels, then a column for each feature; random if left out
controller:
  kind: gnn
  shift: normalized          # adjacency | mean | laplacian | normalized
  schedule: rounds           # a layer of K taps takes K - 1 rounds
  layers:                    # taps are [K][in][out], or a plain list for one feature
    - {taps: [0.5, 0.3, 0.2], bias: [0.1], activation: relu}
    - {taps: [1.0, -0.5]}
links:
  - {kind: loss, p: 0.2}
