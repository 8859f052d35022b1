description: The paper's linear graph filter, which imitates the expert and uses a global eigenvalue at each step.
episodes: 20
world: {kind: flocking, nodes: 50, steps: 200}
controller:
  kind: gnn
  weights: flocking_filter

# The recipe of these weights. Only `gnn-sim train` reads it.
train:
  method: imitate            # DAgger
  sensing: paper
  shift: adjacency
  scale: spectral
  layers:
    - {taps: 3, features: 64, activation: none}
    - {taps: 1}
  iterations: 600
  batch: 8
  steps: 80
  learning_rate: 0.003
  dagger: {every: 10, batches: 20, decay: 0.9, least: 0.2}
  validation: {episodes: 32, every: 20}
