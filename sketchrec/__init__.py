"""Recognition of hand-drawn symbols in pen strokes."""

lazy from sketchrec.errors import InputError
lazy from sketchrec.io.corpus import load_corpus, read_sketches
lazy from sketchrec.io.models.estimators import load_model, save_model
lazy from sketchrec.recognizer import Recognizer
lazy from sketchrec.sketch import Sketch
lazy from sketchrec.symbol_classifier import SymbolClassifier

__all__ = [
    "InputError",
    "Recognizer",
    "Sketch",
    "SymbolClassifier",
    "load_corpus",
    "load_model",
    "read_sketches",
    "save_model",
]
