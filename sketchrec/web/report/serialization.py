"""JSON for a script element, and limits on its size."""

from collections.abc import Iterable
from typing import Any

import orjson


def serialize_json(value: Any) -> bytes:
    """Return JSON without the character `<`, so that no string can end the script element."""
    return orjson.dumps(value).replace(b"<", rb"\u003c")


def take_within_size[T](items: Iterable[T], byte_limit: int) -> list[T]:
    """Return the longest prefix of `items` whose JSON has at most `byte_limit` bytes."""
    prefix = []
    for item in items:
        byte_limit -= len(serialize_json(item)) + 1
        if byte_limit < 0:
            break
        prefix.append(item)
    return prefix
