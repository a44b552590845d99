"""Helpers that know nothing of ink."""
