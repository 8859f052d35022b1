description: A world from a Python file beside this one, with a graph filter as its controller.
episodes: 10
world: {kind: my_world.py:Clocks, nodes: 12}
controller:
  kind: gnn
  shift: laplacian
  schedule: rounds
  layers: [{taps: [0, -0.2, 0]}]
links:
  - {kind: loss, p: 0.2}
train: {iterations: 30, batch: 4, learning_rate: 0.01, validation: {episodes: 8, every: 10}}
