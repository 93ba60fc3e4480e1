"""Tensor sketches."""
