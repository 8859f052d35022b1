description: A flock that replays a table of deliveries, in which robot 0 fades out and comes back.
episodes: 10
world: {kind: flocking, nodes: 50, steps: 200}
controller:
  kind: gnn
links:
  - kind: trace
    file: trace.csv          # made up for this example; a K7 file works too
    unlisted: delivered      # by default, a link that the trace leaves out delivers nothing
