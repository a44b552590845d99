"""The roots of all lineage: the artifacts that list a corpus's files and that hold a model file."""

import hashlib
from pathlib import Path

import pyarrow as pa

from sketchrec.errors import InputError
from sketchrec.io.jobs import FileJob, plan_files
from sketchrec.io.models.model_file import parse_header, read_model_file
from sketchrec.io.sources.listing import SourceFile
from sketchrec.io.sources.resolution import CorpusSource
from tasks.runs.plan import Plan
from tasks.storage.artifact import Artifact, write_table
from tasks.storage.keys import CacheKey, hash_value
from tasks.storage.layout import FILES_NAME, MODEL_NAME
lazy from sketchrec.synthetic.corpus import write_corpus

SYNTHETIC_MANIFEST_NAME = "synthetic.toml"

# The jobs of the latest `store_sources` call, by invocation. It saves planning them twice in one process.
_planned_jobs: dict[str, list[FileJob]] = {}


def store_synthetic_corpus(root: Path, invocation: str) -> Artifact:
    cache_key = CacheKey("synthetic", ("sketchrec.synthetic.corpus",))
    if not (artifact := Artifact(root, cache_key.name)).is_usable(invocation):
        with artifact.create(cache_key.description | {"invocation": invocation}) as directory:
            write_corpus(directory)
    return artifact


def hash_jobs(jobs: list[FileJob]) -> str:
    return hash_value([job.key for job in jobs])


def store_sources(root: Path, invocation: str, source: CorpusSource, upstream: list[str]) -> Artifact:
    jobs = plan_files(source)
    reading_keys = {
        "writer_pattern",
        "label_pattern",
        "label_map",
        "background_labels",
        "y_axis",
        "box_margin",
        "reviewed",
    }
    parameters = source.manifest.model_dump(mode="json", include=reading_keys)
    cache_key = CacheKey("sources", (), parameters, {"files": hash_jobs(jobs)})
    if not (artifact := Artifact(root, cache_key.name)).is_usable(invocation):
        record = cache_key.description | {"invocation": invocation, "upstream": upstream}
        with artifact.create(record) as directory:
            columns = {
                "path": pa.array([file.path for file in source.files], pa.string()),
                "size": pa.array([file.size for file in source.files], pa.int64()),
                "digest": pa.array([file.digest for file in source.files], pa.string()),
                "fault": pa.array([file.error for file in source.files], pa.string()),
                # Bytes, because a stored path is set exactly where the path is not valid Unicode.
                "stored_path": pa.array(
                    [
                        file.stored_path and file.stored_path.encode(errors="surrogateescape")
                        for file in source.files
                    ],
                    pa.binary(),
                ),
            }
            write_table(pa.table(columns), directory / FILES_NAME)
    _planned_jobs.clear()
    _planned_jobs[invocation] = jobs
    return artifact


def read_source_files(artifact: Artifact) -> list[SourceFile]:
    return [
        SourceFile(
            row["path"],
            row["size"],
            row["digest"],
            row["fault"],
            row["stored_path"] and row["stored_path"].decode(errors="surrogateescape"),
        )
        for row in artifact.read_table(FILES_NAME).to_pylist()
    ]


def load_file_jobs(plan: Plan) -> list[FileJob]:
    """Return the ingestion jobs of the files as they were hashed when the run started."""
    if jobs := _planned_jobs.pop(plan.invocation, None):
        return jobs
    artifact = plan.get_artifact(plan.sources)
    files = read_source_files(artifact)
    root = Path.from_uri(plan.corpus_root)
    jobs = plan_files(CorpusSource(plan.corpus_name, root, plan.manifest, files))
    if hash_jobs(jobs) != artifact.read_record()["inputs"]["files"]:
        raise InputError(f"the labels or files of {plan.corpus_name} changed during start-up; run again")
    return jobs


def store_model(root: Path, invocation: str, path: Path) -> Artifact:
    """Copy a model file into the artifact directory, so that retraining cannot change it during a run."""
    content = read_model_file(path)
    header = parse_header(content, path)
    cache_key = CacheKey("model", (), header, {"file": hashlib.sha256(content).hexdigest()})
    if not (artifact := Artifact(root, cache_key.name)).is_usable(invocation):
        with artifact.create(cache_key.description | {"invocation": invocation}) as directory:
            (directory / MODEL_NAME).write_bytes(content)
    return artifact
