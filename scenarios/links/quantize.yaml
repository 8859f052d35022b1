description: A flock whose 44-byte messages are squeezed into 31.
episodes: 10
world: {kind: flocking, nodes: 50, steps: 200}
controller:
  kind: gnn
links:
  - {kind: quantize, fields: [state, estimate], bits: 16}    # positions and velocities
  - {kind: quantize, fields: [weight, layer0], bits: 4}      # what the network makes
