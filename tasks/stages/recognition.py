"""The stage that applies a model file to a corpus."""

from functools import partial

from sketchrec.registry import METHOD_MODULES
from tasks.execution.recovery import Function
from tasks.stages.base import SingleArtifactStage
from tasks.stages.ingestion import IngestFiles, get_catalog
from tasks.stages.per_sketch import RowRequest, compute_rows
from tasks.storage.artifact import Artifact
from tasks.storage.keys import CacheKey
from tasks.storage.layout import MODEL_NAME
from tasks.storage.shards import ShardSet
lazy from tasks.jobs.recognition import recognize_sketches


class ApplyModel(SingleArtifactStage):
    """Only the output steps' rows are stored: those of the other steps are many times larger than the ink."""

    def requires(self) -> IngestFiles:
        return IngestFiles(self.plan)

    def get_shard_key(self) -> CacheKey:
        modules = ("tasks.jobs.recognition", METHOD_MODULES[self.plan.methods[0]])
        return CacheKey(
            "recognition", modules, {"box_margin": self.plan.manifest.box_margin}, {"model": self.plan.model}
        )

    def get_cache_key(self) -> CacheKey:
        return self.get_shard_key().extend(ingest=self.requires().get_fingerprint())

    def build_artifact(self, artifact: Artifact) -> None:
        plan, catalog = self.plan, get_catalog(self.plan)
        model_path = plan.get_artifact(plan.model).path / MODEL_NAME

        def build_function(shard_set: ShardSet, digests: list[str], rows: list[int]) -> Function:
            locations = catalog.locate_sketches(rows)
            return partial(
                recognize_sketches, shard_set, digests, locations, model_path, plan.manifest.box_margin
            )

        upstream = [plan.model, catalog.artifact.name]
        request = RowRequest(
            self.get_shard_key(), self.cache_key, upstream, range(len(catalog.table)), build_function
        )
        compute_rows(plan, catalog, "recognition", [request])
