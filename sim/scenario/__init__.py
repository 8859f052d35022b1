"""The scenario: its schema, how it is read from YAML, and how it is built. Only building imports torch."""
