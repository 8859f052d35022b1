description: A flock that starts with a jammer in its middle.
episodes: 10
world: {kind: flocking, nodes: 50, steps: 200}
controller:
  kind: gnn
links:
  - kind: jam
    centre: [0, 0]
    radius: 2                # robots within it hear nothing
    until: 25
output: {components: true}   # adds the connected components over time
