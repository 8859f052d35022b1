"""Randomness without state: a draw is a hash of the seed, the episode, the model, the round and the nodes.

So a draw is the same on every engine, at every actor count and however episodes are batched.
"""

from sim.draws.rows import WORLD, Rows

# The first episodes of validation and of training. A run's count from 0 and stay below 2³¹, so it never meets these.
VALIDATION, TRAINING = 2**32, 2**40

__all__ = ["TRAINING", "VALIDATION", "WORLD", "Rows"]
