description: Twelve drones escort a target that only three of them see, while 30% of their messages are lost.
episodes: 50
world: {kind: escort.py:Escort, nodes: 12}
controller: gnn
links:
  - {kind: loss, p: 0.3}

train:
  shift: mean
  layers:
    - {features: 32, taps: 3, activation: tanh}
    - {}
  iterations: 100
  learning_rate: 0.03
  links:
    - {kind: loss, p: {between: [0, 0.8]}}

stress:
  require: {in_place: {at_least: 0.75}}
  breakdown: {key: links.0.p, between: [0, 1]}
