description: Forty robots find their goals among obstacles, on Ray actors, while their links fail and a jammer passes.
seed: 0
episodes: 4
world:
  kind: navigation
  nodes: 40
  side: 4
  obstacles: 8
  steps: 280                 # of 0.03 s
controller:
  kind: gnn                  # the bundled weights 'navigation'; or try direct, barrier or expert
  hold: 30                   # a neighbour's last message serves for so many more steps
links:
  - {kind: burst, p: 0.3, mean_length: 10}    # each link is down 30% of the time, for 10 steps on average
  - {kind: jam, centre: [0.5, 2], velocity: [0.75, 0], radius: 0.7, p: 0.8, from: 50, until: 190}
engine:
  kind: ray                  # an actor a core; or local, or central
