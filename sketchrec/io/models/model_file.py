"""The model file: a Parquet table of plain arrays, with a JSON header and a checksum in its metadata."""

import hashlib
import os
import uuid
from pathlib import Path
from typing import Any

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.parquet as pq

from sketchrec.errors import InputError
from sketchrec.io.models.migration import migrate_format_1
from sketchrec.io.models.validation import check_parameters, check_states
from sketchrec.learning.training_record import TrainingRecord
from sketchrec.model import Model
from sketchrec.registry import configure_method
from sketchrec.step import FittedStep
from sketchrec.utils.array_table import decode_arrays, encode_arrays

MODEL_FORMAT_VERSION = 2
REQUIRED_HEADER_KEYS = ("method", "classes", "parameters", "symmetry", "seed")
# The digests of the training data are stored like a step's arrays, under a name that no step has.
TRAINING_NAME = "@training"
DIGEST_NAMES = ("ink_digests", "writer_digests")
HEADER_KEY = b"sketchrec.model"
CHECKSUM_KEY = b"sketchrec.checksum"
CHECKSUM_PLACEHOLDER = b"0" * 64


def write_model(model: Model, path: Path, corpus_key: str | None = None) -> None:
    """Write a model atomically. `corpus_key` identifies its training data."""
    model = model.drop_preliminary_arrays()
    try:
        check_states(model.method, model.states)
    except InputError as error:
        raise InputError(f"cannot write the model {path}: {error}") from None
    header: dict[str, Any] = {
        "format_version": MODEL_FORMAT_VERSION,
        "method": model.method.name,
        "classes": model.classes,
        "parameters": model.method.get_parameters(),
        "symmetry": model.symmetry,
        "seed": model.seed,
        "corpus_key": corpus_key,
    }
    states, header["training"] = dict(model.states), None
    if training := model.training:
        header["training"] = {
            "has_unknown_writers": training.has_unknown_writers,
            "background_labels": training.background_labels,
        }
        states[TRAINING_NAME] = {name: getattr(training, name) for name in DIGEST_NAMES}
    table = encode_arrays(
        {f"{step}/{name}": array for step, state in states.items() for name, array in state.items()}
    )
    buffer = pa.BufferOutputStream()
    with pq.ParquetWriter(buffer, table.schema, compression="zstd", write_statistics=False) as writer:
        writer.write_table(table)
        writer.add_key_value_metadata({HEADER_KEY: orjson.dumps(header), CHECKSUM_KEY: CHECKSUM_PLACEHOLDER})
    content = buffer.getvalue().to_pybytes()
    write_model_file(path, replace_last(content, CHECKSUM_PLACEHOLDER, compute_checksum(content)))


def compute_checksum(content: bytes) -> bytes:
    """Hash the whole file, in which the checksum itself is replaced by `CHECKSUM_PLACEHOLDER`."""
    return hashlib.sha256(content).hexdigest().encode()


def replace_last(content: bytes, old: bytes, new: bytes) -> bytes:
    return new.join(content.rsplit(old, 1))


def check_model_path(path: Path) -> None:
    """Raise `InputError` if writing a model to `path` would destroy something other than a model."""
    if path.is_dir():
        raise InputError(f"model path {path} is a directory")
    if path.exists() and path.stat().st_size:
        try:
            is_model = HEADER_KEY in (pq.read_metadata(path).metadata or {})
        except pa.ArrowException, OSError:
            is_model = False
        if not is_model:
            raise InputError(
                f"{path} exists and is not a readable model file; delete it or choose another path"
            )


def write_model_file(path: Path, content: bytes) -> None:
    check_model_path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.tmp")
    try:
        with temporary.open("wb") as stream:
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def read_model_file(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read the model file {path}: {error.strerror}") from None


def decode_header(content: bytes, path: Path) -> dict[str, Any]:
    """Check the version and the checksum of a model file's content, and return its header as stored."""
    try:
        metadata = pq.read_metadata(pa.BufferReader(content)).metadata
        header, checksum = orjson.loads(metadata[HEADER_KEY]), metadata[CHECKSUM_KEY]
        is_newer = header["format_version"] > MODEL_FORMAT_VERSION
    except pa.ArrowException, OSError, KeyError, TypeError, ValueError:
        raise InputError(f"{path} is damaged or is not a sketchrec model file") from None
    if is_newer:
        raise InputError(
            f"{path} has model format version {header['format_version']}, which is newer than the supported "
            f"version {MODEL_FORMAT_VERSION}; upgrade sketchrec"
        )
    if not checksum or compute_checksum(replace_last(content, checksum, CHECKSUM_PLACEHOLDER)) != checksum:
        raise InputError(f"{path} is damaged: its content does not match its checksum")
    if missing := [key for key in REQUIRED_HEADER_KEYS if key not in header]:
        raise InputError(f"{path} is damaged: its header lacks {missing[0]!r}")
    return header


def decode_states(content: bytes, path: Path) -> dict[str, dict[str, np.ndarray]]:
    try:
        arrays = decode_arrays(pq.ParquetFile(pa.BufferReader(content)).read())
    except (pa.ArrowException, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is damaged: {error}") from None
    states: dict[str, dict[str, np.ndarray]] = {}
    for key, array in arrays.items():
        step_name, _, name = key.partition("/")
        states.setdefault(step_name, {})[name] = array
    return states


def decode_training(facts: Any, arrays: dict[str, np.ndarray], path: Path) -> TrainingRecord | None:
    """`facts` is the header's `training` value."""
    match facts, [arrays.get(name) for name in DIGEST_NAMES]:
        case None, _:
            return None
        case {"has_unknown_writers": bool(flag), "background_labels": list(labels)}, [
            np.ndarray() as ink,
            np.ndarray() as writers,
        ] if ink.dtype == writers.dtype == np.uint64:
            return TrainingRecord(ink, writers, flag, tuple(labels))
    raise InputError(f"{path} is not a valid model: its record of the training data is malformed")


def parse_model(content: bytes, path: Path, box_margin: float = 0.0) -> tuple[dict[str, Any], Model]:
    """Return the migrated, validated header and model of a file's content. `path` is for messages only."""
    header, states = decode_header(content, path), decode_states(content, path)
    training = decode_training(header.get("training"), states.pop(TRAINING_NAME, {}), path)
    if header["format_version"] == 1:
        parameters, states = migrate_format_1(header["method"], header["parameters"], states)
        header |= {"format_version": MODEL_FORMAT_VERSION, "parameters": parameters}
    try:
        method = configure_method(header["method"], header["parameters"])
    except InputError as error:
        raise InputError(f"{path} needs another release of sketchrec: {error}") from None
    try:
        check_parameters(method, header["parameters"])
        check_states(method, states)
    except InputError as error:
        raise InputError(f"{path} is not a valid model: {error}") from None
    fitted = {
        name: states.get(name, {}) for name, step in method.steps.items() if isinstance(step, FittedStep)
    }
    return header, Model(
        method,
        header["symmetry"],
        header["seed"],
        box_margin,
        tuple(header["classes"]),
        dict(fitted),
        training,
    )


def parse_header(content: bytes, path: Path) -> dict[str, Any]:
    """Validate a model file's content and return its header in the current format."""
    return parse_model(content, path)[0]


def read_model(path: Path, box_margin: float = 0.0) -> Model:
    """Read a model file. `box_margin` is added to predicted boxes, in the units of the recognized ink."""
    return parse_model(read_model_file(path), path, box_margin)[1]
