"""A bus of a power grid. It reads its frequency and its power, and injects a share of its limit."""
