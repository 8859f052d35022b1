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
  method: simulate           # the cost leaves out a series' gaps, so this recipe serves your own data too
  sensing: sides
  shift: mean
  layers:
    - {kind: recurrent, features: 32, message: 16}
    - {}                     # the readout
  iterations: 3000
  batch: 8
  steps: [24, 32, 48]
  optimizer: muon
  learning_rate: 0.025
  validation: {episodes: 24, every: 300}
  links:                     # the episodes take turns at these three
    - []
    - [{kind: loss, p: {between: [0.2, 0.4]}}]
    - [{kind: loss, p: {between: [0.1, 0.6]}}]
