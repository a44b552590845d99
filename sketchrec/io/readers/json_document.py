"""Parsing of JSON files and of their lists of numbers."""

import codecs
import struct
from typing import Any

import numpy as np
import orjson

from sketchrec.io.readers.record import InkFile, RecordError, check_encoding


def parse_json_document(file: InkFile) -> Any:
    check_encoding(content := file.read_document())
    try:
        return orjson.loads(content.removeprefix(codecs.BOM_UTF8))
    except orjson.JSONDecodeError as error:
        raise RecordError(f"not valid JSON: {error.msg}", f"line {error.lineno}") from None


def convert_numbers(values: list[Any], name: str) -> np.ndarray:
    try:
        # Twice as fast as `np.array`, which would also accept strings and nested lists.
        return np.frombuffer(struct.Struct(f"{len(values)}d").pack(*values))
    except struct.error:
        value = next(value for value in values if not isinstance(value, int | float))
        raise RecordError(f"the {name} value {orjson.dumps(value).decode():.40} is not a number") from None
