description: Cost against packet loss for four controllers. Run it with `gnn-sim sweep`.
episodes: 20
world: {kind: flocking, nodes: 50, steps: 200}
links:
  - {kind: loss, p: 0}
sweep:
  controller: [expert, local, consensus, gnn]    # differences are taken from the first
  links.0.p: [0, 0.2, 0.4, 0.6, 0.8, 0.9]
