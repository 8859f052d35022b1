description: A flock whose 80-byte messages are squeezed into 24.
episodes: 10
world: {kind: flocking, nodes: 50, steps: 200}
controller:
  kind: gnn
links:
  - {kind: quantize, fields: [state], bits: 16}    # positions and velocities
  - {kind: quantize, fields: [layer0], bits: 4}    # the recurrent state
