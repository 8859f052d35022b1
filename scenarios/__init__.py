"""Bundled scenarios and trained weights."""
