"""The command `tune`, which searches for the best numbers among a controller's keys."""
