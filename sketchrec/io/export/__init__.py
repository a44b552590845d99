"""Export of a run's predictions."""
