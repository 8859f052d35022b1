description: A flock whose robots' clocks are up to 20% apart.
episodes: 10
world: {kind: flocking, nodes: 50, steps: 200}
controller:
  kind: gnn
links:
  - kind: clock
    rate: {between: [0.8, 1]}    # each robot's own steps, for each of the world's
