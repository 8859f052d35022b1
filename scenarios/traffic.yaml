description: Twenty-five traffic signals keep a generated city moving, while 30% of their messages are lost.
seed: 0                      # also draws the city
episodes: 10
world:
  kind: traffic              # 5 × 5; or grid: {rows: 8, columns: 8}; or tntp: {network: FILE, trips: FILE}
  steps: 180                 # of 5 s
  load: 0.8                  # the share of the time that the busiest intersection needs as green
controller:
  kind: gnn                  # the bundled weights 'traffic'; or try expert, max_pressure or fixed_time
links:
  - {kind: loss, p: 0.3}

# The recipe of the bundled weights. Only `gnn-sim train` reads it.
train:
  method: imitate            # a choice of phase has no gradient, so learn the expert's scores
  shift: mean
  layers:
    - {features: 96, activation: relu}
    - {kind: recurrent, features: 48, message: 8}
    - {}
  iterations: 700
  batch: 12
  steps: 40
  learning_rate: 0.01
  dagger: {every: 10, batches: 40, decay: 0.9, least: 0.3}
  validation: {episodes: 24, every: 100}
  links:                     # the episodes take turns at these three
    - []
    - [{kind: loss, p: {between: [0.1, 0.6]}}]
    - [{kind: burst, p: {between: [0.1, 0.6]}, mean_length: 10}, {kind: delay, rounds: {between: [0, 2]}}]
