description: Fifty robots agree on a velocity, on Ray actors, while 30% of their messages are lost.
seed: 0
episodes: 20
world:
  kind: flocking
  nodes: 50
  steps: 200
controller:
  kind: gnn                  # the bundled weights 'flocking'; or try expert, local or consensus
links:
  - {kind: loss, p: 0.3}     # each direction of a link is lost on its own
engine:
  kind: ray                  # an actor a core; or local, or central

# The questions of `gnn-sim stress`.
stress:
  require: {cost: {at_most: 65}}
  breakdown: {key: links.0.p, between: [0, 1]}
  worst: {links: 3, runs: 240, episodes: 6}

# The recipe of the bundled weights. Only `gnn-sim train` reads it.
train:
  method: simulate           # differentiate the cost through the simulator
  sensing: gains             # the network schedules the gains of a law under which an aligned flock rests
  shift: mean
  layers:
    - {kind: recurrent, features: 32, message: 4}
    - {features: 32, activation: tanh}
    - {}
  iterations: 1600
  batch: 20
  steps: 50                  # the flock has all but aligned by then
  worlds:                    # the iterations take turns at these changes to the world
    - {}
    - {speed: 2, radius: 3}
    - {}
    - {speed: 6, dt: 0.02}
    - {}
    - {speed: 4, dt: 0.05}
    - {}
    - {}
  optimizer: muon
  learning_rate: 0.01
  penalties: {proximity: 1300}
  validation: {episodes: 320, every: 400}
  links:                     # the episodes take turns at these four
    - []
    - [{kind: loss, p: {between: [0, 0.6]}}]
    - [{kind: loss, p: {between: [0.5, 0.9]}}]
    - [{kind: burst, p: {between: [0.2, 0.6]}, mean_length: 10}, {kind: delay, rounds: {between: [1, 2]}}]
