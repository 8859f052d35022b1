"""What a user is told when PyG is missing, or when a layer cannot run on the nodes."""

INSTALL = 'install it with pip install torch-geometric, or with the extra: pip install "path/to/gnn-sim[pyg]"'


class PygError(ValueError):
    """A model from PyTorch Geometric cannot be used. The message names the layer and the cause."""
