description: A flock with ten long-range links.
episodes: 10
world: {kind: flocking, nodes: 50, steps: 200}
controller:
  kind: gnn
links:
  - kind: add
    count: 10                # or links: [[0, 49]]
