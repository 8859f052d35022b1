"""Readers that turn the user's files into graphs and arrays, or refuse them with the place of the fault."""
