"""Fail if the two-fold evaluation of mit-circuits in `.ci/run` scores clearly lower than it has."""

import json
import sys
from pathlib import Path

# About two points below the measured scores, since rounding differs between processors.
MINIMUM_SCORES = {
    ("classification", "bullseye", "accuracy"): 0.885,
    ("classification", "zernike", "accuracy"): 0.76,
    ("classification", "structural", "accuracy"): 0.78,
    ("classification", "fusion", "accuracy"): 0.94,
    ("detection", "window", "f1"): 0.89,
    ("detection", "grouping", "f1"): 0.93,
}

metrics = json.loads(Path(sys.argv[1]).read_text())
failures = [
    f"{method} {name} is {metrics[kind][method][name]:.4f}, expected at least {minimum}"
    for (kind, method, name), minimum in MINIMUM_SCORES.items()
    if metrics[kind][method][name] < minimum
]
sys.exit("\n".join(failures) or None)
