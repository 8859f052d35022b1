description: On a shared channel, a flock that speaks only with news against one that always speaks. Run it with `gnn-sim sweep`.
seed: 2021
episodes: 100
world: {kind: flocking, nodes: 50, steps: 200}
links:
  - {kind: contention, bitrate: 250000}
sweep:
  controller:                # differences are taken from the first
    always: {kind: gnn}
    always, with hold: {kind: gnn, hold: 2}
    with news: {kind: gnn, news: {change: {state: 0.25, estimate: 0.25}, every: 3}}
  links.0.bitrate: [125000, 180000, 250000, 500000, 1000000]
