description: Weather stations estimate a changing field from noisy readings with gaps, while 30% of messages are lost.
seed: 0
episodes: 10
world:
  kind: sensor               # 64 stations at random places, for 100 hours of a generated field; or your own:
  # graph: {file: stations.csv, neighbours: 6}
  # series: readings.csv
  noise: 2                   # kelvin
  missing: 0.3               # the share of readings that no station gets
  variants:                  # only for training on a generated field: each episode draws one, and a new layout
    - {share: 3}             # the world as it is
    - share: 4               # a slow drift and a broad field, with weaker ones of the district and of the station
      noise: {between: [0, 4]}
      missing: {between: [0, 0.6]}
      neighbours: {between: [3, 10]}
      volatility: &spells {between: [0, 0.6]}
      fields: &layered
        - {deviation: {between: [0.5, 3]}, length: {between: [300, 3000]}, duration: {between: [20, 300]}, spread: 0.1}
        - {deviation: {between: [1, 3.5]}, length: {between: [100, 1500]}, duration: {between: [3, 20]}, spread: 0.3}
        - {deviation: {between: [0.2, 1.5]}, length: {between: [20, 200]}, duration: {between: [1, 20]}, spread: 0.3}
        - {deviation: {between: [0.1, 1.2]}, length: 1, duration: {between: [0.5, 20]}, spread: 0.4}
    - share: 1.5             # the same, with exact readings
      noise: 0
      missing: {between: [0, 0.7]}
      neighbours: {between: [2, 10]}
      volatility: *spells
      fields: *layered
    - {share: 0.5, noise: {between: [0, 3]}, missing: {between: [0, 0.6]}, positions: false, fields: *layered}
    - share: 2               # one field, from stations that have little in common to stations that all agree
      noise: {between: [0, 7]}
      missing: {between: [0, 0.9]}
      neighbours: {between: [1, 12]}
      fields: &single
        - {deviation: {between: [2, 5]}, length: {between: [8, 500]}, duration: {between: [1, 60]}, spread: 0.2}
    - share: 1               # the same, with nearly exact readings
      noise: {between: [0, 0.6]}
      missing: {between: [0, 0.6]}
      neighbours: {between: [1, 12]}
      fields: *single
controller:
  kind: gnn                  # the bundled weights 'sensor'; or try expert, own or tikhonov
links:
  - {kind: loss, p: 0.3}

# The recipe of the bundled weights. Only `gnn-sim train` reads it.
train:
  method: simulate           # the cost leaves out a series' gaps, so this recipe serves your own data too
  sensing: guarded_gains
  shift: mean
  layers:
    - {features: 96, activation: relu}
    - {kind: recurrent, features: 64, message: 8}
    - {}                     # the readout
  iterations: 4000
  batch: 8
  steps: [20, 28, 44, 64]
  optimizer: muon
  learning_rate: 0.01
  validation: {episodes: 24, every: 1000}
  links:                     # the episodes take turns at these
    - []
    - []
    - []
    - [{kind: loss, p: {between: [0.1, 0.4]}}]
    - [{kind: loss, p: {between: [0.1, 0.4]}}]
    - [{kind: loss, p: {between: [0.1, 0.4]}}]
    - [{kind: loss, p: {between: [0.3, 1]}}]
    - [{kind: loss, p: {between: [0, 0.4]}}, {kind: delay, rounds: {between: [0, 3]}}]
