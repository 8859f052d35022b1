description: A flock that shares one channel of 1 Mbit/s.
episodes: 10
world: {kind: flocking, nodes: 50, steps: 200}
controller:
  kind: gnn
links:
  - kind: contention
    bitrate: 1000000         # a step of 10 ms then has time for 23 packets of 54 bytes
