"""Turns latitude and longitude into kilometres, on a spherical Earth."""

import numpy as np

RADIUS_KM = 6371.0088


def may_be_degrees(points: np.ndarray) -> bool:
    """Tells whether (x, y) [nodes, 2] look like the longitudes and latitudes of one region.

    They do if they are in range and huddle far from (0, 0), since a plane's coordinates start near their origin.
    """
    extent = np.ptp(points, axis=0).max()
    return bool((abs(points) <= [180, 90]).all() and 0 < 10 * extent < np.hypot(*points.mean(axis=0)))


def on_sphere(degrees: np.ndarray) -> np.ndarray:
    """Turns (latitude, longitude) [nodes, 2] into points in space [nodes, 3], in km from the Earth's centre."""
    latitude, longitude = np.radians(degrees).T
    across = np.cos(latitude)
    return RADIUS_KM * np.column_stack([across * np.cos(longitude), across * np.sin(longitude), np.sin(latitude)])


def chord(arc_km: float) -> float:
    """Returns the straight distance between two points that are `arc_km` apart along a great circle."""
    return float(2 * RADIUS_KM * np.sin(arc_km / (2 * RADIUS_KM))) if arc_km < np.pi * RADIUS_KM else np.inf


def projected(degrees: np.ndarray) -> np.ndarray:
    """Turns (latitude, longitude) [nodes, 2] into km east and north [nodes, 2] of the nodes' centre.

    The projection is azimuthal equidistant, so it has no seam at the date line and no trouble at the poles.
    """
    points = on_sphere(degrees)
    x, y, z = points.mean(axis=0)
    latitude, longitude = np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)
    up = on_sphere(np.degrees([[latitude, longitude]]))[0] / RADIUS_KM
    east = np.array([-np.sin(longitude), np.cos(longitude), 0.0])
    north = np.cross(up, east)
    eastward, northward = points @ east, points @ north
    arc = RADIUS_KM * np.arctan2(np.hypot(eastward, northward), points @ up)
    bearing = np.arctan2(eastward, northward)
    return np.column_stack([arc * np.sin(bearing), arc * np.cos(bearing)])
