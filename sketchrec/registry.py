"""The recognition methods. Each listed module defines `METHOD`."""

from importlib import import_module

from sketchrec.errors import InputError
from sketchrec.step import Method

METHOD_MODULES = {
    "bullseye": "sketchrec.classifiers.bullseye.method",
    "zernike": "sketchrec.classifiers.zernike",
    "structural": "sketchrec.classifiers.structural.method",
    "fusion": "sketchrec.classifiers.fusion.method",
    "window": "sketchrec.detectors.window.method",
    "grouping": "sketchrec.detectors.grouping.method",
}
DEFAULT_CLASSIFIER = "fusion"
DEFAULT_DETECTOR = "grouping"


def get_method(name: str) -> Method:
    if name not in METHOD_MODULES:
        raise InputError(f"unknown method {name!r}; expected one of {', '.join(METHOD_MODULES)}")
    return import_module(METHOD_MODULES[name]).METHOD
