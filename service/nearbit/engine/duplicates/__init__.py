"""Copies among the documents of a collection. See docs/duplicates.md."""
