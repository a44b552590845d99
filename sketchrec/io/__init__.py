"""Stroke file readers, corpus sources and exporters."""
