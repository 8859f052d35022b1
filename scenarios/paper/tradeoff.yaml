description: "For `stability`: under dilation a sharp filter is unstable, and a stable one is not selective."
dtype: float64
world:
  kind: signal
  graph: {generator: path_graph, args: {n: 10}}
controller:
  kind: detector             # answers to the Laplacian's highest eigenvector, and not to the next
  design: sharp              # the claim also runs 'smooth', whose C is at most the limit
  limit: 1
links:
  - {kind: dilation, epsilon: 0.1}
engine: {kind: ray}
stability:
  claim: {kind: tradeoff}
