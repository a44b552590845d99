"""A released model takes every constant from its file, and none from the source."""

from dataclasses import replace
from importlib import import_module

import numpy as np
import pytest
from pydantic import create_model
from threadpoolctl import threadpool_limits

from sketchrec import Sketch, load_corpus
from sketchrec.detectors.window import scanning
from sketchrec.geometry.unit import UnitConstants
from sketchrec.io.models.model_file import read_model
from sketchrec.learning.visibility import get_visible_sketches
from sketchrec.registry import METHOD_MODULES, get_method
from sketchrec.step import Batch, is_named_tuple
from tests.compatibility.test_release_1 import FIXTURES, METHODS, check_released_predictions, extract_fixture


@pytest.fixture(scope="module")
def sketches(tmp_path_factory):
    return load_corpus(extract_fixture("tables", tmp_path_factory.mktemp("release"))).sketches


def scale_value(value, factor):
    if is_named_tuple(value):
        return value._make(scale_value(item, factor) for item in value)
    if isinstance(value, tuple):
        return tuple(scale_value(item, factor) for item in value)
    return max(int(value * factor), 1) if isinstance(value, int) else value * factor


def get_constants(step):
    return {name: value for name, value in step if is_named_tuple(value)}


def change_defaults(constants, monkeypatch):
    """Give the class of `constants`, and those of its members, the defaults `constants`."""
    monkeypatch.setattr(type(constants).__new__, "__defaults__", tuple(constants))
    monkeypatch.setattr(type(constants), "_field_defaults", constants._asdict())
    for value in filter(is_named_tuple, constants):
        change_defaults(value, monkeypatch)


@pytest.mark.parametrize("name", METHODS)
def test_released_predictions_do_not_depend_on_the_constants_in_the_source(name, sketches, monkeypatch):
    method, step_classes = get_method(name), []
    original_parameters = method.get_parameters()
    change_defaults(scale_value(UnitConstants(), 0.5), monkeypatch)
    monkeypatch.setattr(scanning, "POINT_SPACING", 0.2)
    for step in method.steps.values():
        fields = {}
        for field_name, constants in get_constants(step).items():
            change_defaults(changed := scale_value(constants, 0.5), monkeypatch)
            fields[field_name] = type(changed), changed
        step_classes.append(create_model(type(step).__name__, __base__=type(step), **fields))
    changed_method = replace(method, step_classes=tuple(step_classes))
    monkeypatch.setattr(import_module(METHOD_MODULES[name]), "METHOD", changed_method)
    assert get_method(name).get_parameters() != original_parameters
    check_released_predictions(name, sketches)


def iterate_changes(constants, factor):
    """Yield the name of each constant, and a copy of `constants` in which only that one is scaled."""
    for name, value in constants._asdict().items():
        changes = (
            iterate_changes(value, factor) if is_named_tuple(value) else [(name, scale_value(value, factor))]
        )
        for changed_name, changed in changes:
            yield changed_name, constants._replace(**{name: changed})


@pytest.mark.parametrize("name", METHODS)
@threadpool_limits.wrap(1)
def test_every_stored_constant_is_read(name, sketches):
    model = read_model(FIXTURES / f"{name}.model")
    # Open and elongated ellipses reach the tests of closure and of the corner count.
    angles = np.linspace(0, 6.1, 100)
    ellipses = [
        np.column_stack([width * np.cos(angles + 1), 20 * np.sin(angles + 1)]) for width in (20, 50, 60, 70)
    ]
    sketches = [*sketches[:2], *(Sketch.from_strokes([points]) for points in ellipses)]
    sketches.append(Sketch.from_strokes([[(30, 30)], ellipses[0]]))
    tables = model.compute_tables(sketches)
    batch = Batch(get_visible_sketches(sketches, model.method.kind, Batch([])), tables, model.states)
    names, effective_names = set(), set()
    for step in model.method.steps.values():
        assert step.transform(batch).equals(tables[step.name])
        for field_name, constants in get_constants(step).items():
            for factor in (0.02, 0.5, 30):
                for constant_name, changed in iterate_changes(constants, factor):
                    names.add(key := (step.name, constant_name))
                    if key not in effective_names:
                        try:
                            table = step.model_copy(update={field_name: changed}).transform(batch)
                        except ValueError:
                            # The features no longer have the shape of the weights.
                            effective_names.add(key)
                        else:
                            if not table.equals(tables[step.name]):
                                effective_names.add(key)
    # The hidden sizes determine the layout of the state only.
    # A released model cuts no lines, and its scores of foreign ink are uniform.
    unused = {"hidden_sizes", "contact_distance", "lead_length", "spread_count", "spread_distance"}
    unused |= {"neighbor_count", "page_fraction"} if name == "window" else set()
    assert names and {constant for _, constant in names - effective_names} <= unused
