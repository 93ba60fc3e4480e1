"""Tensor sketches at work on a collection: scores, features, and running sums by label."""
