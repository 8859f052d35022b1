description: Sixty-four robots fly among spheres to their goals, over links that fail in bursts and are late.
seed: 0
episodes: 4
world:
  kind: navigation
  dimensions: 3
  nodes: 64
  side: 2
  obstacles: 12
  steps: 384
controller:
  kind: gnn                  # the bundled weights 'navigation_3d'; or try direct, barrier or expert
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
  iterations: 600
  batch: 16
  steps: 100
  worlds:
    - {nodes: 32, side: 1.3, obstacles: 3, steps: 200}
    - {nodes: 32, side: 1.6, obstacles: 8, steps: 200}
  gradients: {window: 25, readings: false, decay: 0.95}
  optimizer: muon
  learning_rate: 0.015
  penalties: {proximity: 0.25, grazing: 0.01}
  validation: {episodes: 64, every: 150}
  links:
    - []
    - [{kind: loss, p: {between: [0, 0.7]}}, {kind: clock, rate: {between: [0.8, 1]}}]
    - [{kind: burst, p: 0.5, mean_length: 10}, {kind: delay, rounds: 2}]
    - [{kind: burst, p: {between: [0.3, 0.6]}, mean_length: {between: [5, 15]}}, {kind: delay, rounds: {between: [0, 3]}}]
