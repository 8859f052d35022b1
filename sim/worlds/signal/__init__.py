"""One pass of a GNN over a signal on a fixed graph."""
