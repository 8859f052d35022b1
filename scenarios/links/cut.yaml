description: A flock in which three links are cut for a while.
episodes: 10
world: {kind: flocking, nodes: 50, steps: 200}
controller:
  kind: gnn
links:
  - kind: cut
    links: [[0, 1], [1, 2], [0, 5]]
    from: 10                 # steps
    until: 120
