"""Layers, losses and optimizers, from which every network is composed."""
