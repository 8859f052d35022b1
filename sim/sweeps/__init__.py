"""Every combination of some keys of a scenario, with paired statistics."""
