"""Stations with noisy and missing readings, each of which estimates a changing field at its own place."""
