"""The experiments on the claims of "Stability of Graph Neural Networks to Relative Perturbations"."""
