description: Sixty-four robots cross a field of obstacles to their goals, over links that fail in bursts and are late.
seed: 0
episodes: 4
world:
  kind: navigation
  nodes: 64
  side: 8
  obstacles: 32
  steps: 1024
controller:
  kind: gnn                  # the bundled weights 'navigation'; or try direct, barrier or expert
  hold: 30                   # a neighbour's last message serves for so many more steps
links:
  - {kind: burst, p: 0.5, mean_length: 10}
  - {kind: delay, rounds: 2}

# The recipe of the bundled weights. Only `gnn-sim train` reads it.
train:
  sensing: route
  shift: mean
  layers:
    - {kind: attention, features: 48, channels: 48, heads: 4, message: 1}
    - {kind: recurrent, features: 32, message: 2}
    - {features: 32, activation: tanh}
    - {}
  iterations: 800
  batch: 16
  steps: 150
  worlds:
    - {nodes: 32, side: 2.6, obstacles: 4, steps: 300}
    - {nodes: 32, side: 3.5, obstacles: 10, steps: 300}
  gradients: {window: 25, readings: false, decay: 0.95}
  optimizer: muon
  learning_rate: 0.015
  penalties: {proximity: 0.14, grazing: 0.01}
  validation: {episodes: 64, every: 800}    # only at the end, since a few collisions would decide between checkpoints
  links:
    - []
    - [{kind: loss, p: {between: [0, 0.7]}}, {kind: clock, rate: {between: [0.8, 1]}}]
    - [{kind: burst, p: 0.5, mean_length: 10}, {kind: delay, rounds: 2}]
    - [{kind: burst, p: {between: [0.3, 0.6]}, mean_length: {between: [5, 15]}}, {kind: delay, rounds: {between: [0, 3]}}]
