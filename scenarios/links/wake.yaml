description: A flock whose robots switch their radios off between their steps.
episodes: 10
world: {kind: flocking, nodes: 50, steps: 200}
controller:
  kind: gnn
links:
  - kind: wake
    every: 1                 # each robot wakes once in 1 to 3 steps
    up_to: 3
