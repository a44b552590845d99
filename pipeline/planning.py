"""Resolution of an entry task's options to a plan."""

import os
import time
import uuid
from pathlib import Path
from typing import TYPE_CHECKING, Any

import luigi

from pipeline.configuration import validate_parameters
from schemas.manifest import Manifest
from sketchrec.errors import InputError
from sketchrec.io.result_files import HIDDEN_NAME, list_result_files
from sketchrec.io.sources.listing import ARTIFACT_SUBDIRECTORIES
from sketchrec.io.sources.resolution import locate_corpus, resolve_corpus
from tasks.runs.default_output import list_corpus_locations
from tasks.runs.plan import Plan
from tasks.runs.signature import compute_signature
from tasks.runs.skipped_files import store_skipped_files
from tasks.runs.sources import SYNTHETIC_MANIFEST_NAME, store_sources, store_synthetic_corpus
from tasks.storage.layout import EXTRACTIONS
from tasks.storage.locks import acquire_usage_lock

if TYPE_CHECKING:
    from pipeline.base import EntryTask

MINIMUM_VALUES = {
    "process_count": 0,
    "batch_size": 1,
    "seed": 0,
    "max_rejected_share": 0,
    "max_job_memory": 0,
}


class ResolvePlan(luigi.Task):
    """Validate an entry task's options, hash its corpus, and write its plan.

    The plan is a file because Luigi restarts an entry task after each yield, possibly in a new process.
    """

    _visible_in_registry = False
    entry_task_id = luigi.Parameter()
    entry_task: EntryTask

    def output(self) -> luigi.LocalTarget:
        return luigi.LocalTarget(self.entry_task.get_state_path("plan"))

    def run(self) -> None:
        acquire_usage_lock(self.entry_task.root, self.entry_task_id)
        plan = resolve_plan(self.entry_task)
        with self.output().open("w") as stream:
            stream.write(plan.model_dump_json())


def resolve_plan(task: EntryTask) -> Plan:
    start_time, invocation, root = time.time(), uuid.uuid4().hex, task.root
    for name, minimum in MINIMUM_VALUES.items():
        if not (value := getattr(task, name)) >= minimum:
            raise InputError(f"--{name.replace('_', '-')} is {value}, expected at least {minimum}")
    options: dict[str, Any] = {"parameters": validate_parameters(task.get_step_parameters())}
    options |= task.resolve_options(root, invocation)
    corpus, upstream = str(task.corpus), []
    if not corpus:
        synthetic = store_synthetic_corpus(root, invocation)
        corpus, upstream = str(synthetic.path / SYNTHETIC_MANIFEST_NAME), [synthetic.name]
    source = resolve_corpus(corpus, root / EXTRACTIONS)
    task.check_output_path()
    if (output_path := task.get_output_path()).resolve() == Path(source.manifest.path).resolve():
        raise InputError(f"output path {output_path} is the corpus itself; choose another one")
    return Plan(
        task=task.task_family,
        invocation=invocation,
        start_time=start_time,
        input_signature=compute_input_signature(task, source.manifest),
        artifact_directory=root,
        output_path=output_path,
        has_default_output=task.has_default_output(),
        corpus_locations=tuple(list_corpus_locations(task.corpus)),
        corpus_name=source.name,
        corpus_root=source.root.absolute().as_uri(),
        manifest=source.manifest,
        unread_files=store_skipped_files(root, invocation, source.skipped).name,
        sources=store_sources(root, invocation, source, upstream).name,
        seed=task.seed,
        max_rejected_share=task.max_rejected_share,
        process_count=task.process_count or os.process_cpu_count() or 1,
        batch_size=task.batch_size,
        max_job_memory=task.max_job_memory,
        dask_scheduler=task.dask_scheduler,
        **options,
    )


def compute_input_signature(task: EntryTask, manifest: Manifest) -> str:
    paths = [*task.list_input_files(), *map(Path, (*manifest.annotations, *manifest.corrections))]
    if task.corpus:
        paths += {locate_corpus(task.corpus), *([] if manifest.git else [Path(manifest.path)])}
    output_path = task.get_output_path()
    results = [output_path / name for name in (HIDDEN_NAME, *list_result_files(output_path))]
    artifacts = [task.root / name for name in ARTIFACT_SUBDIRECTORIES]
    return compute_signature(paths, [*artifacts, *results, *([] if output_path.is_dir() else [output_path])])
