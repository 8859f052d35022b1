"""Conformance checks for a controller, a world or a link model. Each takes a scenario and raises AssertionError."""

from sim.testing.conformance import check_all, check_engines_agree, check_locality, check_repeatable

__all__ = ["check_all", "check_engines_agree", "check_locality", "check_repeatable"]
