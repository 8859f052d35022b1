"""Predicting a rating from the ratings of similar movies, on MovieLens-100k."""
