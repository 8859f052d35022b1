"""The command `stress`: how often a requirement is met, where that ends, and which failures do most harm."""
