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
from sketchrec.model import Model
from sketchrec.registry import configure_method
from sketchrec.step import FittedStep
from sketchrec.utils.array_table import decode_arrays, encode_arrays

MODEL_FORMAT_VERSION = 1
HEADER_KEY = b"sketchrec.model"
CHECKSUM_KEY = b"sketchrec.checksum"
CHECKSUM_PLACEHOLDER = b"0" * 64


def write_model(model: Model, path: Path, corpus_key: str | None = None) -> None:
    """Write a model atomically. `corpus_key` identifies its training data."""
    header = {
        "format_version": MODEL_FORMAT_VERSION,
        "method": model.method.name,
        "classes": model.classes,
        "parameters": model.method.get_parameters(),
        "symmetry": model.symmetry,
        "seed": model.seed,
        "corpus_key": corpus_key,
    }
    table = encode_arrays(
        {f"{step}/{name}": array for step, state in model.states.items() for name, array in state.items()}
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


def parse_header(content: bytes, path: Path) -> dict[str, Any]:
    """Validate a model file's content and return its header. `path` is used in messages only."""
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
    try:
        configure_method(header["method"], header["parameters"])
    except InputError as error:
        raise InputError(f"{path} needs another release of sketchrec: {error}") from None
    return header


def read_model(path: Path, box_margin: float = 0.0) -> Model:
    """Read a model file. `box_margin` is added to predicted boxes, in the units of the recognized ink."""
    content = read_model_file(path)
    header = parse_header(content, path)
    method = configure_method(header["method"], header["parameters"])
    steps = method.steps.values()
    states: dict[str, dict[str, np.ndarray]] = {
        step.name: {} for step in steps if isinstance(step, FittedStep)
    }
    for key, array in decode_arrays(pq.ParquetFile(pa.BufferReader(content)).read()).items():
        step_name, _, name = key.partition("/")
        states[step_name][name] = array
    return Model(
        method, header["symmetry"], header["seed"], box_margin, tuple(header["classes"]), dict(states)
    )
