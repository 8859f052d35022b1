"""Robots in the plane that must agree on a velocity without colliding."""
