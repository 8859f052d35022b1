description: A flock whose messages arrive late and out of order.
episodes: 10
world: {kind: flocking, nodes: 50, steps: 200}
controller:
  kind: gnn
links:
  - kind: delay
    rounds: 1                # at least this
    jitter: 3                # and up to this much more
