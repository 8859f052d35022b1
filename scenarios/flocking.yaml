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

# The recipe of the bundled weights. Only `gnn-sim train` reads it.
train:
  method: simulate           # differentiate the cost through the simulator
  sensing: approach
  shift: mean
  layers:                    # with no biases, a flock that is aligned stops accelerating
    - {kind: recurrent, features: 32, message: 16, context: 3, bias: false}
    - {features: 32, activation: tanh, bias: false}
    - {bias: false}
  iterations: 2000
  batch: 20
  steps: [45, 45, 60]        # the flock has all but aligned by then
  learning_rate: 0.01
  penalties: {proximity: 1000, unrest: 0.1}
  validation: {episodes: 300, every: 100}
  links:                     # the episodes take turns at these four
    - []
    - [{kind: loss, p: {between: [0, 0.6]}}]
    - [{kind: loss, p: {between: [0.5, 0.9]}}]
    - [{kind: burst, p: {between: [0.2, 0.6]}, mean_length: 10}, {kind: delay, rounds: {between: [1, 2]}}]
