"""The robot that travels to a goal among obstacles, in two or three dimensions.

It reads its `state`, which is its position and then its velocity, its `goal`, and the `ranges` along its rays.
"""
