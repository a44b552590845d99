"""Matching of symbols by the correspondence of their primitives."""
