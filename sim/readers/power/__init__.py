"""Power systems: case files, and the per-bus table."""
