"""The simulator's compiled loops. `gnn.kernels` says what a kernel is, and when one is used."""
