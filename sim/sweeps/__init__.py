"""Runs every combination of some keys of a scenario, and compares the results in pairs."""
