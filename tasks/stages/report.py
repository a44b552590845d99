"""The stage that renders the report of a run."""

from sketchrec.utils.file_digest import hash_file
from sketchrec.utils.source_digest import PROJECT_ROOT
from tasks.jobs.report import write_report_artifact
from tasks.runs.description import summarize_stages
from tasks.stages.base import SingleArtifactStage, get_artifact_names
from tasks.stages.ingestion import IngestFiles
from tasks.stages.metrics import ComputeMetrics
from tasks.stages.predictions import WritePredictions
from tasks.stages.run_stage import RunStage
from tasks.storage.artifact import Artifact
from tasks.storage.keys import CacheKey, hash_value

REPORT_ASSETS = PROJECT_ROOT / "sketchrec" / "web" / "report" / "assets"


class RenderReport(RunStage):
    def requires(self) -> list[SingleArtifactStage]:
        has_labels = IngestFiles(self.plan).artifact.read_record()["counts"]["symbols"] > 0
        return [WritePredictions(self.plan), *([ComputeMetrics(self.plan)] if has_labels else [])]

    def get_cache_key(self) -> CacheKey:
        assets = {path.name: hash_file(path)[1] for path in REPORT_ASSETS.rglob("*") if path.is_file()}
        inputs = {
            "artifacts": get_artifact_names(self.requires()),
            "run": hash_value(WritePredictions(self.plan).describe_run()),
            "assets": hash_value(assets),
        }
        return CacheKey("report", self.get_modules("tasks.jobs.report"), inputs=inputs)

    def build_artifact(self, artifact: Artifact) -> None:
        tables = WritePredictions(self.plan)
        names = get_artifact_names([*tables.get_sources(), *tables.requires(), *self.requires()])
        self.run_job(
            write_report_artifact, tables.describe_run() | {"stages": summarize_stages(self.plan, names)}
        )
