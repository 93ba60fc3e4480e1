"""Similarity search that learns meaning from your own texts."""
