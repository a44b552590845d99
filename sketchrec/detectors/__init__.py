"""Detectors of symbols in whole sketches."""
