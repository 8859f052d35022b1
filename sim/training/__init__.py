"""Trains a GNN controller, in any world."""
