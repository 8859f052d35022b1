description: "For `train` and then `stability`: a GNN that estimates a signal's mean, with a penalty on its certificate."
episodes: 4
world:
  kind: signal
  graph: {generator: watts_strogatz_graph, args: {n: 30, k: 6, p: 0.3}}
  noise: 0.5
  target: mean
controller:
  kind: gnn
  shift: normalized
  layers: [{taps: [0, 0.2, 0.5]}]    # a filter to begin with; `train` makes the network below
train:
  layers:
    - {features: 16, taps: 3, activation: tanh}
    - {features: 16, taps: 3, activation: tanh}
    - {taps: 3}
  iterations: 300
  batch: 32
  learning_rate: 0.01
  certificate: {links: 3, weight: 0.002}
stability:
  any: {links: 3}                    # or {relative: 0.05}
  sizes: []
