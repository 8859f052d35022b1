description: Weather stations estimate a changing field from noisy readings with gaps, while 30% of messages are lost.
seed: 0
episodes: 10
world:
  kind: sensor               # 64 stations at random places, for 100 hours of a generated field; or your own:
  # graph: {file: stations.csv, neighbours: 6}
  # series: readings.csv
  noise: 2                   # kelvin
  missing: 0.3               # the share of readings that no station gets
controller:
  kind: gnn                  # the bundled weights 'sensor'; or try expert, own or tikhonov
links:
  - {kind: loss, p: 0.3}

# The recipe of the bundled weights. Only `gnn-sim train` reads it.
train:
  method: simulate
  shift: mean
  layers:
    - {kind: recurrent, features: 24, message: 8, context: 5, bias: false}
    - {bias: false}
  iterations: 400
  batch: 8
  steps: 30
  learning_rate: 0.02
  validation: {episodes: 16, every: 100}
  links:                     # the episodes take turns at these two
    - []
    - [{kind: loss, p: {between: [0, 0.6]}}]
