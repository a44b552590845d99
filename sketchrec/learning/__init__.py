"""Support vector machines, calibration and splits."""
