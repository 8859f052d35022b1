"""Readers for the user's files."""
