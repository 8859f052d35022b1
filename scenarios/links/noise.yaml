description: A flock whose messages pick up noise.
episodes: 10
world: {kind: flocking, nodes: 50, steps: 200}
controller:
  kind: gnn
links:
  - kind: noise
    std: 0.05
    fields: [state]          # positions and velocities; leave it out for every field
