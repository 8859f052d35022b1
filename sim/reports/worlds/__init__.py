"""The figures of each bundled world."""
