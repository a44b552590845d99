"""Geometry of strokes and boxes."""
