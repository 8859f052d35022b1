description: A flock whose links drop out for ten rounds at a time.
episodes: 10
world: {kind: flocking, nodes: 50, steps: 200}
controller:
  kind: gnn
  hold: 3                    # use the last message of a neighbour for three more rounds
links:
  - kind: burst
    p: 0.5                   # the long-run loss
    mean_length: 10          # rounds
