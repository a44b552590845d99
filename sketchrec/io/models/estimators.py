"""Model files as scikit-learn estimators. The pipeline avoids this module, whose import takes a second."""

from os import PathLike
from pathlib import Path

from sketchrec.io.models.model_file import read_model, write_model
from sketchrec.recognizer import Recognizer
from sketchrec.symbol_classifier import SymbolClassifier


def save_model(recognizer: Recognizer | SymbolClassifier, path: str | PathLike[str]) -> None:
    """Write a fitted estimator atomically. No file but a model is replaced."""
    write_model(recognizer.build_model(), Path(path))


def load_model(path: str | PathLike[str], box_margin: float | None = None) -> Recognizer:
    """Read a model file. `box_margin` is as for `Recognizer`."""
    return Recognizer.from_model(read_model(Path(path)), box_margin)
