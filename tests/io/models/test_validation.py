from dataclasses import replace

import numpy as np
import pytest

from sketchrec import InputError, Recognizer, load_model, save_model
from sketchrec.io.models import model_file
from sketchrec.io.models.validation import check_states
from sketchrec.registry import METHOD_MODULES
from sketchrec.step import Method
from sketchrec.synthetic.circuits import generate_sketches
from tests.compatibility.test_release_1 import FIXTURES


@pytest.fixture(scope="module")
def model():
    return model_file.read_model(FIXTURES / "zernike.model")


def change_array(name, change):
    return lambda states: {
        "zernike_svm": states["zernike_svm"] | {name: change(states["zernike_svm"].get(name))}
    }


@pytest.mark.parametrize(
    ("change_states", "message"),
    [
        (lambda states: {}, "step 'zernike_svm' lacks the array 'classes'"),
        (
            lambda states: states | {"zernike": {"means": np.zeros(1)}},
            r"no fitted step 'zernike'.*\['means'\]",
        ),
        (change_array("bias", lambda _: np.zeros(1)), "step 'zernike_svm' has the unknown array 'bias'"),
        (
            change_array("slope", np.int64),
            "'slope' of step 'zernike_svm' has the dtype int64, expected float64",
        ),
        (change_array("slope", lambda value: value.astype(">f8")), "'slope' .* has the dtype >f8"),
        (change_array("slope", np.atleast_1d), "'slope' of step 'zernike_svm' has the rank 1, expected 0"),
        (
            change_array("feature_scales", lambda value: value[1:]),
            "length 61 on axis 0, expected 62 as in 'feature_means'",
        ),
    ],
)
def test_invalid_states_are_neither_saved_nor_loaded(model, change_states, message, tmp_path, monkeypatch):
    invalid, path = replace(model, states=change_states(model.states)), tmp_path / "invalid.model"
    with pytest.raises(InputError, match=f"cannot write the model .*invalid.model: .*{message}"):
        model_file.write_model(invalid, path)
    assert not path.exists()
    with monkeypatch.context() as patch:
        patch.setattr(model_file, "check_states", lambda *arguments: None)
        model_file.write_model(invalid, path)
    for read in (load_model, lambda path: model_file.parse_header(path.read_bytes(), path)):
        with pytest.raises(InputError, match=f"invalid.model is not a valid model: .*{message}"):
            read(path)


@pytest.mark.parametrize(
    ("values", "name"),
    [
        ({"spacing": 0.06, "moment_constants": {"min_stroke_fraction": 0.01}}, "order"),
        ({"order": 14, "spacing": 0.06}, "moment_constants"),
        ({"order": 14, "spacing": 0.06, "moment_constants": {}}, "moment_constants.min_stroke_fraction"),
    ],
)
def test_a_missing_parameter_is_not_replaced_by_its_default(model, values, name, tmp_path, monkeypatch):
    parameters = model.method.get_parameters() | {"zernike": values}
    with monkeypatch.context() as patch:
        patch.setattr(Method, "get_parameters", lambda self: parameters)
        model_file.write_model(model, tmp_path / "model")
    with pytest.raises(InputError, match=f"step 'zernike' lacks the parameter '{name}'"):
        load_model(tmp_path / "model")


@pytest.mark.parametrize("method", METHOD_MODULES)
def test_every_array_of_every_step_is_required(method):
    model = model_file.read_model(FIXTURES / f"{method}.model")
    assert all(model.states.values())
    for step_name, state in model.states.items():
        for name in state:
            remaining = {key: array for key, array in state.items() if key != name}
            with pytest.raises(InputError, match=f"step '{step_name}' lacks the array '{name}'"):
                check_states(model.method, model.states | {step_name: remaining})


@pytest.mark.parametrize(
    ("method", "parameters"),
    [
        *((method, {}) for method in METHOD_MODULES),
        ("window", {"window_refinement": {"mode": "none"}}),
        (
            "grouping",
            {
                "affinities": {"width": 4, "layer_count": 1, "network_count": 2},
                "shapes": {"hidden_sizes": ()},
            },
        ),
    ],
)
def test_a_model_of_one_symbol_is_valid(method, parameters, tmp_path):
    (sketch,) = generate_sketches(1, 1, 0)
    recognizer = Recognizer(method, parameters).fit([replace(sketch, symbols=sketch.symbols[:1])])
    save_model(recognizer, tmp_path / "model")
    assert load_model(tmp_path / "model").predict([sketch]).equals(recognizer.predict([sketch]))
