"""Copies: texts whose shingles overlap. Fingerprints propose pairs, and the shingles themselves decide."""

from sketchcore.copies.sieve import Copies, find_copies

__all__ = ["Copies", "find_copies"]
