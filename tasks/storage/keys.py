"""Cache keys: digests of a stage's parameters, inputs and code."""

import hashlib
from dataclasses import dataclass, field
from functools import cache, cached_property
from importlib.metadata import version
from typing import Any

import orjson

from schemas.tables import FORMAT_VERSION
from sketchrec.utils.source_digest import collect_source_digests

LIBRARIES = ("cssselect2", "lxml", "numba", "numpy", "pyarrow", "scikit-learn", "scipy", "tinycss2")


def hash_value(value: object) -> str:
    return hashlib.sha256(orjson.dumps(value, option=orjson.OPT_SORT_KEYS)).hexdigest()[:24]


@cache
def get_library_versions() -> dict[str, str]:
    return {name: version(name) for name in LIBRARIES}


@cache
def describe_code(*modules: str) -> dict[str, dict[str, str]]:
    return {"code": collect_source_digests(*modules), "libraries": get_library_versions()}


@dataclass(frozen=True)
class CacheKey:
    """All that a stage's output depends on.

    `inputs` holds content digests and upstream keys. `modules` are the roots of the stage's code.
    """

    stage: str
    modules: tuple[str, ...]
    parameters: dict[str, Any] = field(default_factory=dict)
    inputs: dict[str, Any] = field(default_factory=dict)

    @cached_property
    def description(self) -> dict[str, Any]:
        return {
            "format_version": FORMAT_VERSION,
            "stage": self.stage,
            "parameters": self.parameters,
            "inputs": self.inputs,
            **describe_code(*self.modules),
        }

    @cached_property
    def name(self) -> str:
        """The artifact name, `<stage>/<key>`."""
        return f"{self.stage}/{hash_value(self.description)}"

    def extend(self, **inputs: Any) -> CacheKey:
        return CacheKey(self.stage, self.modules, self.parameters, self.inputs | inputs)
