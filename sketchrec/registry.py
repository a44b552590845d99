"""The recognition methods. Each listed module defines `METHOD`."""

from dataclasses import replace
from importlib import import_module

from sketchrec.conditioning.step import Conditioning
from sketchrec.errors import InputError
from sketchrec.step import Method, Parameters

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
    method = import_module(METHOD_MODULES[name]).METHOD
    return replace(method, name=name, step_classes=tuple(dict.fromkeys((Conditioning, *method.step_classes))))


def configure_method(name: str, parameters: Parameters) -> Method:
    """Return the method `name` with `parameters`, which must all belong to its steps."""
    method = get_method(name)
    if unknown := sorted(set(parameters) - set(method.step_names)):
        raise InputError(f"method {name!r} has no step {unknown[0]!r}; steps: {method.step_names}")
    return method.configure_steps(parameters)
