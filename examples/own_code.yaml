description: A controller and a link model from Python files beside this one.
episodes: 10
world: {kind: flocking, nodes: 20, steps: 100}
controller: {kind: my_controller.py:Follow, gain: 20}
links:
  - {kind: my_link.py:Congestion, capacity: 3}
train: {iterations: 30, batch: 4, steps: 50, learning_rate: 0.1, validation: {episodes: 8, every: 10}}
