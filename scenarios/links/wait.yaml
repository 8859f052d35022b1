description: A filter that waits for late messages, though not for all.
dtype: float64
world:
  kind: signal               # with no signal file, a random signal
  graph: {generator: random_geometric_graph, args: {n: 40, radius: 0.3}}
controller:
  kind: gnn
  shift: adjacency
  scale: spectral
  wait: 2                    # each hop waits two more rounds
  layers:
    - {taps: [0.5, 0.3, 0.2], activation: tanh}
links:
  - {kind: delay, jitter: 3}
