description: The 39-bus New England grid holds its frequency through load steps and line trips, with 30% of messages lost.
seed: 0
episodes: 20
world:
  kind: grid
  case: case39               # one of PYPOWER's cases, such as case118, or a MATPOWER .m file
  # buses: buses.csv         # inertia, damping and limits, bus by bus
  steps: 200
  dt: 0.05                   # seconds between two actions
controller:
  kind: gnn                  # the bundled weights 'grid'; or try expert, droop or dapi
links:
  - {kind: loss, p: 0.3}

# The recipe of the bundled weights. Only `gnn-sim train` reads it.
train:
  method: simulate           # differentiate the cost through the swing equations
  sensing: power
  shift: mean
  layers:                    # with no biases, a grid in its steady state is left alone
    - {kind: recurrent, features: 24, message: 8, context: 2, bias: false}
    - {bias: false}
  iterations: 300
  batch: 12
  steps: [60, 80, 120]
  learning_rate: 0.02
  validation: {episodes: 48, every: 50}
  links:                     # the episodes take turns at these two
    - []
    - [{kind: loss, p: {between: [0, 0.6]}}]
