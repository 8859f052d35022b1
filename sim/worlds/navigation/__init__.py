"""Robots that must each reach a goal, without touching one another or an obstacle."""
