description: A flock whose radios fade, so that its longer links fail most.
episodes: 10
world: {kind: flocking, nodes: 50, steps: 200, radius: 4}    # no message goes beyond the radius
controller:
  kind: gnn
links:
  - kind: radio
    power: -40               # dBm
    loss_at_1m: 40           # dB
    exponent: 3              # so the mean strength falls to the sensitivity at 2.2 m
    shadowing: 4             # dB
    fading: rayleigh
    sensitivity: -90         # dBm
