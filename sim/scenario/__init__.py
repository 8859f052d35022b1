"""The scenario: its schema, and how it is read from YAML. Nothing here imports torch."""
