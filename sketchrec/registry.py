"""The recognition methods. Each listed module defines `METHOD`."""

from importlib import import_module

from sketchrec.errors import InputError
from sketchrec.step import Method

METHOD_MODULES = {
    "bullseye": "sketchrec.classifiers.bullseye",
    "zernike": "sketchrec.classifiers.zernike",
    "structural": "sketchrec.classifiers.structural",
    "fusion": "sketchrec.classifiers.fusion",
    "window": "sketchrec.detectors.window",
    "grouping": "sketchrec.detectors.grouping",
}
DEFAULT_CLASSIFIER = "fusion"
DEFAULT_DETECTOR = "grouping"


def get_method(name: str) -> Method:
    if name not in METHOD_MODULES:
        raise InputError(f"unknown method {name!r}; expected one of {', '.join(METHOD_MODULES)}")
    return import_module(METHOD_MODULES[name]).METHOD
