"""Classifiers of segmented symbols."""
