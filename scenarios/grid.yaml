description: The 39-bus New England grid holds its frequency through load steps and line trips, with 30% of messages lost.
seed: 0
episodes: 20
world:
  kind: grid
  case: case39               # one of PYPOWER's cases, such as case118, or a MATPOWER .m file
  # buses: buses.csv         # inertia, damping and limits, bus by bus
  steps: 200
  dt: 0.05                   # seconds between two actions
  stiffer_in_training: {p: 0.5, factor: 60}    # only `gnn-sim train` reads these two: other grids swing faster,
  inertia_in_training: {p: 0.5, low: 1, high: 8}    # and have other machines
controller:
  kind: gnn                  # the bundled weights 'grid'; or try expert, droop or dapi
links:
  - {kind: loss, p: 0.3}

# The recipe of the bundled weights. Only `gnn-sim train` reads it.
train:
  method: simulate           # differentiate the cost through the swing equations
  sensing: gains             # the network sets the gains of a fixed law, within bounds that keep the grid stable
  shift: mean
  scale: 1
  layers:
    - {kind: recurrent, features: 32, message: 8}
    - {}
  iterations: 800
  batch: 12
  steps: [60, 100]
  optimizer: muon
  learning_rate: 0.03
  penalties: {log_cost: 3}   # mild episodes then count beside the severe ones
  validation: {episodes: 48, every: 100}
  links:                     # the episodes take turns at these three
    - []
    - [{kind: loss, p: {between: [0.1, 0.5]}}]
    - [{kind: add, count: 8}, {kind: loss, p: {between: [0, 0.4]}}]    # other grids are wired otherwise
