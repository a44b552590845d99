import numpy as np
import pyarrow as pa
import pytest

from schemas.tables import ARRAYS
from sketchrec import InputError, Recognizer, load_model, save_model
from sketchrec.io.models import model_file
from sketchrec.synthetic.circuits import generate_sketches
from sketchrec.utils.array_table import decode_arrays


@pytest.fixture(scope="module")
def recognizer():
    return Recognizer("zernike", {"zernike": {"order": 3}}).fit(generate_sketches(2, 1, 0))


def test_header(recognizer, tmp_path):
    model_file.write_model(recognizer.build_model(), path := tmp_path / "model", corpus_key="key")
    header = model_file.parse_header(path.read_bytes(), path)
    assert (header["format_version"], header["corpus_key"]) == (2, "key")
    assert header["classes"] == recognizer.classes_.tolist()
    assert header["parameters"]["zernike"]["order"] == 3


def test_training_record_survives_saving(recognizer, tmp_path):
    save_model(recognizer, tmp_path / "model")
    training = load_model(tmp_path / "model").training_
    sketches = generate_sketches(3, 1, 0)
    expected = [True, True, False]
    assert (
        training.flag_seen_sketches(sketch.compute_ink_digest() for sketch in sketches).tolist() == expected
    )
    assert training.flag_seen_writers(sketch.writer_id.upper() for sketch in sketches).tolist() == expected
    assert training.background_labels == (sketches[0].background[0].label,)


def test_any_damage_is_reported(recognizer, tmp_path):
    save_model(recognizer, path := tmp_path / "model")
    content = path.read_bytes()
    for index in np.linspace(0, len(content) - 1, 150).astype(int):
        for damaged in (
            content[:index],
            content[:index] + bytes([content[index] ^ 4]) + content[index + 1 :],
        ):
            path.write_bytes(damaged)
            with pytest.raises(InputError, match=r"model (is damaged|has model format version)"):
                load_model(path)


def test_newer_format_is_refused(recognizer, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(model_file, "MODEL_FORMAT_VERSION", 3)
        save_model(recognizer, tmp_path / "model")
    with pytest.raises(InputError, match="version 3, which is newer"):
        load_model(tmp_path / "model")


def test_object_arrays_are_refused():
    table = pa.Table.from_pylist([{"name": "array", "dtype": "|O", "shape": [1], "data": bytes(8)}], ARRAYS)
    with pytest.raises(ValueError, match="unsupported dtype"):
        decode_arrays(table)
