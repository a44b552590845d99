"""The stages that read a corpus."""

from functools import lru_cache, partial
from operator import attrgetter
from pathlib import Path

from sketchrec.io.jobs import FileJob
from sketchrec.io.sources.table_settings import extract_settings
from tasks.execution.executors import run_jobs, split_items
from tasks.execution.recovery import create_shard_job
from tasks.runs.plan import Plan
from tasks.runs.sources import load_file_jobs
from tasks.stages.base import SingleArtifactStage
from tasks.storage.artifact import Artifact
from tasks.storage.catalog import Catalog
from tasks.storage.keys import CacheKey
lazy from tasks.jobs.ingestion import build_catalog, ingest_files
lazy from tasks.jobs.strokes import write_strokes

MIN_SHARD_BYTES = 2**20
MAX_SHARD_BYTES = 2**25
FILE_KEY = CacheKey("ingest", ("tasks.jobs.ingestion",))


class IngestFiles(SingleArtifactStage):
    """Parse the files whose content is new, and build the catalog."""

    def get_cache_key(self) -> CacheKey:
        return FILE_KEY.extend(sources=self.plan.sources)

    def build_artifact(self, artifact: Artifact) -> None:
        plan, shard_set = self.plan, self.plan.get_shard_set(FILE_KEY)
        files = load_file_jobs(plan)
        locations = shard_set.load_locations()
        if missing := [file for file in files if file.key not in locations]:
            ingest_shard = partial(ingest_files, shard_set, Path.from_uri(plan.corpus_root))

            def reject_file(file: FileJob, reason: str) -> str:
                ingest_shard([file._replace(error=reason)], is_transient=True)
                return file.path

            def are_stored(part: list[FileJob]) -> bool:
                return shard_set.has_items(file.key for file in part)

            shards = split_items([file.size for file in missing], plan, MIN_SHARD_BYTES, MAX_SHARD_BYTES)
            jobs = [
                create_shard_job(
                    missing[shard],
                    attrgetter("size"),
                    partial(partial, ingest_shard),
                    reject_file,
                    are_stored,
                )
                for shard in shards
            ]
            run_jobs(plan, "ingest", "files", FILE_KEY.modules, jobs, len(files))
            locations = shard_set.load_locations()
        file_locations = [locations[file.key] for file in files]
        usage = shard_set.describe_usage(file_locations)
        build_catalog(
            artifact, plan.build_record(self.cache_key, [plan.sources], **usage), files, file_locations
        )

    def get_fingerprint(self) -> list[str]:
        """Identify the finished artifact's content, which a transient read error changes under one key."""
        return [self.artifact.name, self.artifact.read_record()["files"]["rejections.parquet"]["checksum"]]


class WriteStrokes(SingleArtifactStage):
    def requires(self) -> IngestFiles:
        return IngestFiles(self.plan)

    def get_cache_key(self) -> CacheKey:
        return CacheKey(
            "strokes",
            ("tasks.jobs.strokes",),
            extract_settings(self.plan.manifest),
            {"ingest": self.requires().get_fingerprint()},
        )

    def build_artifact(self, artifact: Artifact) -> None:
        ingestion = self.requires().artifact
        write_strokes(
            artifact,
            self.plan.build_record(self.cache_key, [ingestion.name]),
            ingestion,
            self.cache_key.parameters,
        )


@lru_cache(maxsize=1)
def load_catalog(artifact: Artifact, invocation: str) -> Catalog:
    """Cache by `invocation` too: a rebuilt artifact has the same name and other shards."""
    return Catalog(artifact)


def get_catalog(plan: Plan) -> Catalog:
    return load_catalog(IngestFiles(plan).artifact, plan.invocation)
