description: A flock in which a tenth of the robots crash, coast and rejoin.
episodes: 10
world: {kind: flocking, nodes: 50, steps: 200}
controller:
  kind: gnn
links:
  - kind: crash
    fraction: 0.1            # or nodes: [4, 7]
    from: 5
    until: 30
output: {components: true}   # adds the connected components over time
