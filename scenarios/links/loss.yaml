description: A flock whose links lose more the longer they are.
episodes: 10
world: {kind: flocking, nodes: 50, steps: 200}
controller:
  kind: gnn
links:
  - kind: loss
    p: 0.05                  # the loss at distance 0
    p_far: 0.9               # and at the edge of the range
    symmetric: true          # both directions fail together
