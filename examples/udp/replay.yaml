description: The flight of fly.py, in the simulator, with the deliveries that it logged.
world: {kind: flocking, starts: starts.npz, steps: 101}    # the last step measures where the flight ended
controller: gnn
links:
  - {kind: trace, file: deliveries.csv}
