"""A station that estimates a field at its own place.

Its readings are `seen`, 1 or 0; `value`, which is 0 unless seen; its `place`; the deviation of its `noise`; and
the `deviation` of the field at this station.
Values and estimates are anomalies: the distance from the station's usual level, in standard deviations of the field.
"""
