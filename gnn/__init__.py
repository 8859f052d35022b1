"""The mathematics: shifts, filters, architectures and the weights file."""
