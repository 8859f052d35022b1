description: "For `stability`: recommenders on MovieLens-100k, under graphs from fewer and fewer ratings."
episodes: 58                 # the test users of the first split
dtype: float64
world:
  kind: ratings
  target: 50                 # Star Wars
  # folder: ml-100k          # holds u.data; without it, `stability` downloads the data from GroupLens
controller:
  kind: recommender
  model: penalised           # the claim also trains 'linear' and 'gnn'
links:
  - {kind: rewire, fraction: 0.1}
engine: {kind: ray}
stability:
  sizes: [0.1, 0.3, 1]
  claim: {kind: movies, splits: 10}
