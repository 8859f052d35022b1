"""What runs on a node. A node sees its own readings, memory and inbox, and nothing else."""
