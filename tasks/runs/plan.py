"""The resolved configuration of one execution of an entry task."""

from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict

from schemas.manifest import Manifest
from sketchrec.registry import get_method
from sketchrec.step import Method
from tasks.storage.artifact import Artifact, ArtifactRecord
from tasks.storage.keys import CacheKey
from tasks.storage.shards import ShardSet


class Plan(BaseModel):
    """Stages receive a plan as a task parameter, because Luigi's worker processes lose command-line values.

    `invocation` is unique to the execution. `unread_files`, `sources` and `model` are artifact names.
    `parameters` holds the values by step name. Empty `methods` stands for all methods that apply to the
    corpus. `corpus_root` is a file URI, which can hold a path that is not valid Unicode.
    """

    model_config = ConfigDict(frozen=True)

    task: str
    invocation: str
    start_time: float
    input_signature: str
    artifact_directory: Path
    output_path: Path
    has_default_output: bool = False
    corpus_locations: tuple[str, ...] = ()
    corpus_name: str
    corpus_root: str
    manifest: Manifest
    unread_files: str
    sources: str
    model: str = ""
    has_folds: bool = False
    is_evaluation: bool = False
    methods: tuple[str, ...] = ()
    parameters: dict[str, dict[str, Any]] = {}
    example_counts: tuple[int, ...] = ()
    seed: int
    max_rejected_share: float
    process_count: int
    batch_size: int
    max_job_memory: float = 0
    dask_scheduler: str

    def __hash__(self) -> int:
        return hash((self.invocation, self.methods))

    def get_method(self, name: str) -> Method:
        """Return a method with this plan's parameter values."""
        return get_method(name).configure_steps(self.parameters)

    def get_artifact(self, name: str) -> Artifact:
        return Artifact(self.artifact_directory, name)

    def get_shard_set(self, cache_key: CacheKey) -> ShardSet:
        return ShardSet(self.artifact_directory, cache_key.name, self.invocation)

    def build_record(self, cache_key: CacheKey, upstream: list[str], **details: Any) -> ArtifactRecord:
        """Return the start of an artifact's record. `upstream` names the artifacts that it is built from."""
        return cache_key.description | {"invocation": self.invocation, "upstream": upstream, **details}
