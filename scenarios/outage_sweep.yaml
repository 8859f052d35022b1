description: Which link's outage moves a filter's output most? Run it with `gnn-sim sweep`.
episodes: 10                 # random signals; one is enough with a signal file
world:
  kind: signal
  graph: {generator: florentine_families_graph}    # or {file: edges.csv}
controller:
  kind: gnn
  shift: mean
  layers: [{taps: [0.4, 0.3, 0.3]}]
links:
  - {kind: cut, links: []}
sweep:
  links.0.links: each-link   # with {kind: crash, nodes: []} it would be links.0.nodes: each-node
