"""The robot of a flock. Its one reading, `state`, is its position and velocity: [x, y, vx, vy]."""
