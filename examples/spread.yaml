description: Robots from a Python file beside this one spread over goals, while 30% of their messages are lost.
episodes: 10
world: {kind: spread.py:Spread, nodes: 12}
controller: spread.py:Auction
links:
  - {kind: loss, p: 0.3}
train: {iterations: 10, batch: 4, steps: 60, learning_rate: 0.3, validation: {episodes: 8, every: 5}}
