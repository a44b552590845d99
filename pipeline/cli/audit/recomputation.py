"""Recomputation of a sample of a run's results, for comparison with the stored rows."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from pipeline.cli.audit.verification import Errors
from schemas.manifest import Manifest
from sketchrec.io.ingestion import ingest_file, plan_files
from sketchrec.io.sources.resolution import CorpusSource
from sketchrec.sketch import Sketch
from sketchrec.utils.source_digest import scan_module
from tasks.execution.worker import limit_threads
from tasks.runs.sources import hash_jobs, read_source_files
from tasks.runs.stored_run import StoredRun
from tasks.storage.artifact import Artifact
from tasks.storage.keys import get_library_versions


def has_current_code(run: StoredRun) -> bool:
    """Whether the installed code and libraries are those that computed the run's per-sketch artifacts."""
    records = [record for artifact in run.artifacts if "batches" in (record := artifact.read_record())]
    return all(
        record["libraries"] == get_library_versions()
        and all(scan_module(module)[0] == digest for module, digest in record["code"].items())
        for record in records
    )


def verify_sample(run: StoredRun, sample_size: int) -> Errors:
    limit_threads()
    candidates = list(run.fold_by_sketch) or run.catalog.table["sketch_id"].to_pylist()
    sample = np.random.default_rng(0).permutation(len(candidates))[:sample_size]
    sketches = run.load_sketches([candidates[index] for index in sample])
    yield from verify_ingestion(run, sketches)
    for method, folds in run.layout.get("steps", {}).items():
        for sketch in sketches if folds else ():
            yield from verify_steps(run, method, sketch)


def verify_ingestion(run: StoredRun, sketches: list[Sketch]) -> Errors:
    """Read the sketches again. Those whose file or labels have changed since the run are skipped."""
    layout = run.layout
    manifest = Manifest.model_validate(run.description["manifest"])
    if not all(Path(path).is_file() for path in (*manifest.annotations, *manifest.corrections)):
        return
    root, sources = Path.from_uri(run.description["corpus_root"]), Artifact(run.root, layout["sources"])
    jobs = plan_files(CorpusSource(run.description["corpus"], root, manifest, read_source_files(sources)))
    if hash_jobs(jobs) != sources.read_record()["inputs"]["files"]:
        return
    paths = {sketch.source_path for sketch in sketches}
    digests = {sketch.sketch_id: sketch.compute_digest() for sketch in sketches}
    for result in (result for job in jobs if job.path in paths for result in ingest_file(root, job)):
        if not isinstance(result, Sketch) or result.sketch_id not in digests:
            continue
        if result.compute_digest() != digests[result.sketch_id]:
            yield layout["ingest"], f"reading {result.sketch_id} again gives other ink or labels"


def verify_steps(run: StoredRun, method: str, sketch: Sketch) -> Errors:
    names = run.layout["steps"][method][run.fold_by_sketch.get(sketch.sketch_id, 0)]
    if any(run.load_index(name)[sketch.compute_digest()].failure for name in names.values()):
        return
    tables = run.load_model(method, sketch.sketch_id).compute_tables([sketch])
    for step_name, name in names.items():
        if format_rows(tables[step_name]) != format_rows(
            run.load_step_table(method, step_name, [sketch.sketch_id])
        ):
            yield name, f"recomputing {sketch.sketch_id} gives other rows"


def format_rows(table: pa.Table) -> str:
    """Return text that is equal for equal rows, including those with NaN."""
    return repr(sorted(table.to_pydict().items()))
