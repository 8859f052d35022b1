seed: 0
episodes: 2
dtype: float32
world:
  kind: sensor
  nodes: 8
  graph: null
  steps: 6
  field: {deviation: 3.0, length: 100.0, duration: 8.0}
  series: null
  variable: null
  no_data: null
  split: null
  unit: K
  noise: 2.0
  missing: 0.3
controller: {kind: gnn, hold: 0, wait: 0, shift: mean, scale: 1.0, schedule: delayed, sensing: slopes, weights: weights.safetensors,
  layers: null}
links:
- {kind: loss, from: 0, until: null, p: 0.3, symmetric: false, p_far: null, distance: null, exponent: 2.0}
- {kind: delay, from: 0, until: null, rounds: 0, jitter: 1}
engine: {kind: local, actors: null, address: null, checkpoint: null, restarts: 5, timeout: 600.0}
output:
  report: false
  record:
    episodes: [0]
    nodes: null
    every: null
    from: 0
    until: null
  messages: false
  components: false
train:
  shift: mean
  scale: null
  schedule: null
  sensing: slopes
  method: simulate
  layers:
  - {kind: recurrent, features: 4, message: 3, context: 0, bias: true}
  - {kind: filter, features: null, taps: 1, activation: none, bias: true}
  iterations: 10
  batch: 2
  steps: null
  learning_rate: 0.005
  clip: 1.0
  links: null
  penalties: {}
  lipschitz: 0.0
  interval: null
  per_combination: false
  validation: {episodes: 2, every: 5}
  dagger: {every: 10, batches: 20, decay: 0.9, least: 0.5}
