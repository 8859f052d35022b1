description: The 39-bus New England grid holds its frequency through load steps and line trips, with 30% of messages lost.
seed: 0
episodes: 20
world:
  kind: grid
  case: case39               # one of PYPOWER's cases, such as case118, or a MATPOWER .m file
  # buses: buses.csv         # inertia, damping and limits, bus by bus
  steps: 200
  dt: 0.05                   # seconds between two actions
  stiffer_in_training: {p: 0.4, factor: 60}    # only `gnn-sim train` reads it: other grids swing faster
controller:
  kind: gnn                  # the bundled weights 'grid'; or try expert, droop or dapi
links:
  - {kind: loss, p: 0.3}

# The recipe of the bundled weights. Only `gnn-sim train` reads it.
train:
  method: simulate           # differentiate the cost through the swing equations
  sensing: power
  shift: laplacian           # a lost message then adds no error
  scale: spectral            # every graph then has the spectrum that training saw, whatever its degrees
  layers:                    # with no biases, a grid in its steady state is left alone
    - {kind: recurrent, features: 40, message: 16, context: 2, bias: false}
    - {bias: false}
  iterations: 1500
  batch: 12
  steps: [60, 120, 120]
  optimizer: muon
  learning_rate: 0.03
  validation: {episodes: 60, every: 100}
  links:                     # the episodes take turns at these three
    - []
    - [{kind: loss, p: {between: [0.1, 0.5]}}]
    - [{kind: add, count: 8}, {kind: loss, p: {between: [0, 0.4]}}]    # other grids are wired otherwise
