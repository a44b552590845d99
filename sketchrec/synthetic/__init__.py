"""Seeded generator of circuit sketches."""
