"""The base class of the entry tasks: it resolves a plan once, yields the stages and records the run."""

import hashlib
import multiprocessing
import os
import time
import uuid
from collections.abc import Generator, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar

import luigi
import pyarrow.parquet as pq

from pipeline.configuration import read_configuration, validate_parameters
from pipeline.luigi_defaults import apply_defaults
from sketchrec.errors import InputError
from sketchrec.io.sources.resolution import resolve_corpus
from tasks.execution.executors import close_executors
from tasks.runs.checks import check_rejections
from tasks.runs.description import describe_layout, describe_run, summarize_stages
from tasks.runs.plan import Plan, parse_plan
from tasks.runs.records import RUN_FILE_NAME, save_run
from tasks.runs.sources import SYNTHETIC_MANIFEST_NAME, store_sources, store_synthetic_corpus
from tasks.runs.summary import format_closing_summary
from tasks.stages.base import Stage, get_artifact_names
from tasks.stages.ingestion import Ingest
from tasks.storage.layout import (
    DEFAULT_ARTIFACT_DIRECTORY,
    DEFAULT_RESULTS_DIRECTORY,
    EXTRACTIONS,
    STAGES,
    TEMPORARY,
)
from tasks.storage.locks import acquire_usage_lock, release_usage_lock
from tasks.storage.publication import check_output_directory, publish_files

type Stages = Generator[Stage | list[Stage], Any]

apply_defaults()


class EntryTask(luigi.Task):
    """Luigi restarts `run` after each yield, possibly in a new process, so the plan is kept in a file."""

    task_id: str
    output_names: ClassVar[tuple[str, ...]] = ()
    configuration: Mapping[str, Mapping[str, Any]] = {}

    corpus = luigi.Parameter(description="Stroke file, directory, archive, manifest or public corpus name.")
    artifact_directory = luigi.Parameter(
        default=str(DEFAULT_ARTIFACT_DIRECTORY), description="Cache of all intermediate results."
    )
    dask_scheduler = luigi.Parameter(default="", description="Address of a dask.distributed scheduler.")
    process_count = luigi.IntParameter(
        default=0, description="Local worker processes. Default: one per core."
    )
    batch_size = luigi.IntParameter(
        default=2000, description="Maximum number of files or sketches in a batch."
    )
    seed = luigi.IntParameter(default=0, description="Seed of the folds and of all sampling.")
    max_rejected_share = luigi.FloatParameter(
        default=0.05, description="The run fails if a larger fraction of the sketches is rejected."
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        # A central scheduler would otherwise take an earlier command's success for this one's. The key is
        # random, and only the worker processes of this Luigi process inherit it.
        process_tree_key = bytes(multiprocessing.current_process().authkey)
        self.task_id += f"_{hashlib.sha256(process_tree_key).hexdigest()[:16]}"

    def resolve_options(self, root: Path, invocation: str) -> dict[str, Any]:
        """Validate the task's own parameters, and return the plan fields that they set."""
        return {}

    def resolve_output_path(self, corpus_name: str) -> Path:
        directory = self.output_directory or DEFAULT_RESULTS_DIRECTORY / corpus_name / self.task_family
        check_output_directory(
            path := Path(directory).expanduser().absolute(), (RUN_FILE_NAME, *self.output_names)
        )
        return path

    def run_stages(self, plan_json: str) -> Stages:
        """Yield the stages after ingestion, then call `finish_run`."""
        raise NotImplementedError

    @property
    def root(self) -> Path:
        return Path(self.artifact_directory).expanduser().resolve()

    def get_state_path(self, suffix: str) -> Path:
        """Return a path that is private to this task in this Luigi process and its worker processes."""
        return self.root / TEMPORARY / f"{self.task_id}.{suffix}"

    def complete(self) -> bool:
        """Return whether this process has run the task, and its inputs and its output are unchanged since.

        Luigi calls this in its main process when it schedules the task. Only that process sees the command
        line and lives as long as the run, so it reads the configuration and holds the usage lock.
        """
        self.configuration = read_configuration()
        is_complete = False
        # `run` reports these errors.
        with suppress(OSError, InputError):
            acquire_usage_lock(self.root, self.task_id)
            self.get_state_path("plan").unlink(missing_ok=True)
            is_complete = self.is_finished_run_current()
        if is_complete:
            release_usage_lock(self.root, self.task_id)
        return is_complete

    def is_finished_run_current(self) -> bool:
        if not (marker := self.get_state_path("finished")).exists():
            return False
        finished, current = parse_plan(marker.read_text()), self.resolve_plan()
        output = current.output_path / RUN_FILE_NAME if current.output_path.is_dir() else current.output_path
        previous, latest = (
            plan.model_dump_json(exclude={"invocation", "start_time"}) for plan in (finished, current)
        )
        return previous == latest and output.stat().st_mtime_ns <= marker.stat().st_mtime_ns

    def resolve_plan(self) -> Plan:
        """Validate the configuration and hash the corpus's files."""
        start_time, invocation, root = time.time(), uuid.uuid4().hex, self.root
        for name, minimum in (
            ("process_count", 0),
            ("batch_size", 1),
            ("seed", 0),
            ("max_rejected_share", 0),
        ):
            if not (value := getattr(self, name)) >= minimum:
                raise InputError(f"--{name.replace('_', '-')} is {value}, expected at least {minimum}")
        options: dict[str, Any] = {"parameters": validate_parameters(self.configuration)}
        options |= self.resolve_options(root, invocation)
        corpus, upstream = self.corpus, []
        if not corpus:
            synthetic = store_synthetic_corpus(root, invocation)
            corpus, upstream = str(synthetic.path / SYNTHETIC_MANIFEST_NAME), [synthetic.name]
        source = resolve_corpus(corpus, root / EXTRACTIONS, [root])
        if (output_path := self.resolve_output_path(source.name)).resolve() == Path(
            source.manifest.path
        ).resolve():
            raise InputError(f"output path {output_path} is the corpus itself; choose another one")
        return Plan(
            task=self.task_family,
            invocation=invocation,
            start_time=start_time,
            artifact_directory=root,
            output_path=output_path,
            corpus_name=source.name,
            corpus_root=source.root.absolute().as_uri(),
            manifest=source.manifest,
            skipped_count=source.skipped_count,
            sources=store_sources(root, invocation, source, upstream).name,
            seed=self.seed,
            max_rejected_share=self.max_rejected_share,
            process_count=self.process_count or os.process_cpu_count() or 1,
            batch_size=self.batch_size,
            dask_scheduler=self.dask_scheduler,
            **options,
        )

    def run(self) -> Stages:
        acquire_usage_lock(self.root, self.task_id)
        if not (plan_path := self.get_state_path("plan")).exists():
            plan_json = self.resolve_plan().model_dump_json()
            plan_path.parent.mkdir(exist_ok=True)
            plan_path.write_text(plan_json)
        plan_json = plan_path.read_text()
        yield (ingestion := Ingest(plan_json))
        check_rejections(parse_plan(plan_json), ingestion.artifact)
        yield from self.run_stages(plan_json)
        self.get_state_path("finished").write_text(plan_json)
        plan_path.unlink()
        close_executors()
        release_usage_lock(self.root, self.task_id)

    def finish_run(
        self, plan_json: str, stages: Iterable[Stage], files: Mapping[str, Path], result_text: str = ""
    ) -> None:
        """Record the run, publish `files` in the output directory if there are any, and print the summary."""
        plan, ingestion = parse_plan(plan_json), Ingest(plan_json)
        rejections = pq.read_table(
            files.get("rejections.parquet", ingestion.artifact.path / "rejections.parquet")
        )
        description = describe_run(plan_json, len(rejections))
        stage_names = get_artifact_names([ingestion, *stages])
        source_names = [*plan.get_artifact(plan.sources).read_record()["upstream"], plan.sources, plan.model]
        run = save_run(
            self.root,
            {
                **description,
                "manifest": plan.manifest.model_dump(mode="json", exclude_defaults=True),
                "corpus_root": plan.corpus_root,
                "artifact_directory": str(self.root),
                "output_path": str(plan.output_path),
                "artifacts": [*filter(None, source_names), *stage_names],
                "files": {
                    name: path.relative_to(self.root / STAGES).as_posix() for name, path in files.items()
                },
                "example_counts": plan.example_counts,
                "layout": describe_layout(plan_json),
            },
        )
        if files:
            publish_files(plan.output_path, {**files, RUN_FILE_NAME: run.path})
        stage_summaries = summarize_stages(plan, stage_names)
        print(
            format_closing_summary(plan, description, stage_summaries, rejections, run.run_id, result_text),
            flush=True,
        )
