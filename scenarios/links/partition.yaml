description: A flock that is split in two, and heals.
episodes: 10
world: {kind: flocking, nodes: 50, steps: 200}
controller:
  kind: gnn
links:
  - kind: partition
    fraction: 0.5            # or nodes: the labels of one side
    until: 60
output: {components: true}   # adds the connected components over time
