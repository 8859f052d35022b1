"""Reads power systems: their case files, and the table of settings for each bus."""
