"""A station that estimates a field at its own place.

It has two readings: `seen`, 1 or 0, and `value`, which is 0 unless seen. Values and estimates are anomalies: the
distance from the station's usual level, in standard deviations of the field.
"""
