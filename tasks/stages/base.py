"""The base class of all stages."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import luigi
from luigi.parameter import ParameterVisibility

from sketchrec.utils.locks import hold_lock
from tasks.runs.plan import Plan
from tasks.storage.artifact import RECORD_NAME, Artifact
from tasks.storage.keys import CacheKey, hash_value
from tasks.storage.layout import LOCKS


class PlanParameter(luigi.Parameter):
    """A `Plan`, which Luigi passes between its processes as JSON and leaves out of its web page."""

    def __init__(self) -> None:
        super().__init__(visibility=ParameterVisibility.HIDDEN)

    def parse(self, text: str) -> Plan:
        return Plan.model_validate_json(text)

    def serialize(self, plan: Plan) -> str:
        return plan.model_dump_json()


class Stage(luigi.Task):
    """A task whose artifacts are named by content, so that their presence proves them current."""

    # Luigi's registry holds the command of the same family, from `pipeline.stage_commands`.
    _visible_in_registry = False
    task_id: str
    plan: Plan = PlanParameter()

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        # Luigi derives the identifier from the visible parameters only.
        self.task_id = f"{self.task_family}_{hash_value(self.to_str_params())}"

    def get_cache_keys(self) -> list[CacheKey]:
        raise NotImplementedError

    def build_artifacts(self, missing: set[str]) -> None:
        """Create the artifacts with the names `missing`."""
        raise NotImplementedError

    def get_artifacts(self) -> list[Artifact]:
        return [
            self.plan.get_artifact(name)
            for name in dict.fromkeys(cache_key.name for cache_key in self.get_cache_keys())
        ]

    def find_missing(self) -> set[str]:
        return {
            artifact.name for artifact in self.get_artifacts() if not artifact.is_usable(self.plan.invocation)
        }

    def output(self) -> list[luigi.LocalTarget]:
        return [luigi.LocalTarget(artifact.path / RECORD_NAME) for artifact in self.get_artifacts()]

    def complete(self) -> bool:
        return not self.find_missing()

    def run(self) -> None:
        names = [artifact.name for artifact in self.get_artifacts()]
        with hold_lock(self.plan.artifact_directory / LOCKS / hash_value(names), repr(self)):
            if missing := self.find_missing():
                self.build_artifacts(missing)

    def __repr__(self) -> str:
        return f"{self.task_family}({', '.join(self.to_str_params(only_public=True).values())})"


class SingleArtifactStage(Stage):
    def get_cache_key(self) -> CacheKey:
        raise NotImplementedError

    def build_artifact(self, artifact: Artifact) -> None:
        raise NotImplementedError

    @cached_property
    def cache_key(self) -> CacheKey:
        return self.get_cache_key()

    @property
    def artifact(self) -> Artifact:
        return self.plan.get_artifact(self.cache_key.name)

    def get_cache_keys(self) -> list[CacheKey]:
        return [self.cache_key]

    def build_artifacts(self, missing: set[str]) -> None:
        self.build_artifact(self.artifact)


def get_artifact_names(stages: Iterable[Stage]) -> list[str]:
    return list(dict.fromkeys(artifact.name for stage in stages for artifact in stage.get_artifacts()))
