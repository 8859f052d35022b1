description: A GNN with attention learns to spread robots over goals, and is penalised for crowding.
episodes: 10
world: {kind: crowd.py:Crowd, steps: 60}
controller: gnn
train:
  layers: [{kind: attention, features: 16}, {}]
  penalties: {crowding: 0.1}
  iterations: 50
  learning_rate: 0.02
