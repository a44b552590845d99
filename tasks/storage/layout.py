"""The names of the directories and files in an artifact directory."""

from pathlib import Path

DEFAULT_ARTIFACT_DIRECTORY = Path("data/artifacts")
DEFAULT_RESULTS_DIRECTORY = Path("results")

STAGES = "stages"
RUNS = "runs"
EXTRACTIONS = "extractions"
LOCKS = "locks"
TEMPORARY = "incomplete"
USAGE_LOCK_NAME = "usage.lock"

# Files inside artifacts that several modules read.
FILES_NAME = "files.parquet"
FOLDS_NAME = "folds.parquet"
MODEL_NAME = "model.parquet"
STATE_NAME = "state.parquet"
TRAINING_NAME = "training.parquet"
SKIPPED_NAME = "skipped.parquet"
