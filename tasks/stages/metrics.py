"""The stage that scores a run."""

from tasks.jobs.metrics import write_metrics_artifact
from tasks.stages.base import SingleArtifactStage
from tasks.stages.predictions import WritePredictions
from tasks.stages.run_stage import RunStage
from tasks.storage.artifact import Artifact
from tasks.storage.keys import CacheKey, hash_value


class ComputeMetrics(RunStage):
    def requires(self) -> list[SingleArtifactStage]:
        return [WritePredictions(self.plan)]

    def get_cache_key(self) -> CacheKey:
        tables = WritePredictions(self.plan)
        inputs = {"tables": tables.artifact.name, "run": hash_value(tables.describe_run())}
        return CacheKey("metrics", self.get_modules("tasks.jobs.metrics"), inputs=inputs)

    def build_artifact(self, artifact: Artifact) -> None:
        self.run_job(write_metrics_artifact, WritePredictions(self.plan).describe_run())
