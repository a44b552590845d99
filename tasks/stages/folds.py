"""The stage that divides a corpus into training and test sketches."""

from functools import lru_cache

from sketchrec.learning.folds import Fold
from tasks.jobs.folds import load_folds, write_folds
from tasks.runs.plan import Plan
from tasks.stages.base import SingleArtifactStage
from tasks.stages.ingestion import IngestFiles, get_catalog
from tasks.storage.artifact import Artifact
from tasks.storage.keys import CacheKey


class SplitFolds(SingleArtifactStage):
    def requires(self) -> IngestFiles:
        return IngestFiles(self.plan)

    def get_cache_key(self) -> CacheKey:
        parameters = self.plan.manifest.model_dump(mode="json", include={"fold_count", "split"})
        parameters |= {"seed": self.plan.seed, "is_evaluation": self.plan.is_evaluation}
        return CacheKey(
            "folds", ("tasks.jobs.folds",), parameters, {"ingest": self.requires().get_fingerprint()}
        )

    def build_artifact(self, artifact: Artifact) -> None:
        plan = self.plan
        record = plan.build_record(self.cache_key, [self.requires().artifact.name])
        write_folds(artifact, record, get_catalog(self.plan), plan.manifest, plan.seed, plan.is_evaluation)


@lru_cache(maxsize=4)
def get_folds(plan: Plan) -> list[Fold]:
    return load_folds(SplitFolds(plan).artifact, get_catalog(plan))
