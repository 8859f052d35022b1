description: "For `stability`: a nonlinearity moves energy to low frequencies, so a GNN is stable and selective."
dtype: float64
world:
  kind: signal
  graph: {generator: path_graph, args: {n: 10}}
controller:
  kind: detector             # answers to the Laplacian's highest eigenvector, and not to the next
  design: gnn                # the claim also runs the linear filters 'sharp' and 'smooth'
  limit: 1
links:
  - {kind: dilation, epsilon: 0.1}
engine: {kind: ray}
stability:
  claim: {kind: mixing}
