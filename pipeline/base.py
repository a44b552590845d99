"""The base class of the entry tasks: it requires a plan, yields the stages and knows when it is complete."""

import hashlib
import multiprocessing
from collections.abc import Generator
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar

import luigi
from luigi.freezing import recursively_unfreeze
from luigi.parameter import ParameterVisibility

from pipeline.configuration import read_configuration
from pipeline.luigi_defaults import apply_defaults
from pipeline.parameters import SingleParameter
from pipeline.planning import ResolvePlan, compute_input_signature
from sketchrec.errors import InputError
from sketchrec.io.result_files import RUN_FILE_NAME
from sketchrec.io.sources.resolution import get_corpus_name
from tasks.execution.executors import close_executors
from tasks.runs.checks import check_rejections
from tasks.runs.default_output import list_corpus_locations, select_default_output
from tasks.runs.plan import Plan
from tasks.runs.sources import SYNTHETIC_MANIFEST_NAME
from tasks.stages.base import Stage
from tasks.stages.ingestion import IngestFiles
from tasks.storage.layout import DEFAULT_ARTIFACT_DIRECTORY, SKIPPED_NAME, TEMPORARY
from tasks.storage.locks import acquire_usage_lock, release_usage_lock
from tasks.storage.publication import check_output_directory

type Stages = Generator[Stage | list[Stage], Any]

apply_defaults()


class EntryTask(luigi.Task):
    """A task that users name. Its stages are dynamic dependencies, since their keys depend on the corpus."""

    task_id: str
    output_names: ClassVar[tuple[str, ...]] = ()

    corpus = SingleParameter(description="Stroke file, directory, archive, manifest or public corpus name.")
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
    max_job_memory = luigi.FloatParameter(
        default=4.0,
        positional=False,
        description="GiB that a local worker may allocate for one file or sketch. 0 sets no limit.",
    )
    step_parameters = luigi.DictParameter(
        default={},
        positional=False,
        visibility=ParameterVisibility.HIDDEN,
        description="Values by step and parameter name, which override the steps' configuration sections.",
    )

    @classmethod
    def get_param_values(cls, params: Any, args: Any, kwargs: Any) -> list[tuple[str, Any]]:
        """Add the configuration to `step_parameters`: Luigi's other processes do not see the command line."""
        values = dict(super().get_param_values(params, args, kwargs))
        configured, given = read_configuration(), values["step_parameters"]
        merged = {step: {**configured.get(step, {}), **given.get(step, {})} for step in (*configured, *given)}
        values["step_parameters"] = cls.step_parameters.normalize(
            {step: options for step, options in merged.items() if options}
        )
        return list(values.items())

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        # A central scheduler would otherwise take an earlier command's success for this one's. The key is
        # random, and only the worker processes of this Luigi process inherit it.
        content = bytes(multiprocessing.current_process().authkey) + ascii(self.to_str_params()).encode()
        self.task_id = f"{self.task_family}_{hashlib.sha256(content).hexdigest()[:24]}"

    def resolve_options(self, root: Path, invocation: str) -> dict[str, Any]:
        """Validate the task's own parameters, and return the plan fields that they set."""
        return {}

    def run_stages(self, plan: Plan) -> Stages:
        """Yield the stages after ingestion, then call `finish_run`."""
        raise NotImplementedError

    def list_input_files(self) -> list[Path]:
        """Return the inputs other than the corpus."""
        return []

    def get_output_path(self) -> Path:
        if self.output_directory:
            return Path(self.output_directory).expanduser().absolute()
        name = get_corpus_name(Path(self.corpus or SYNTHETIC_MANIFEST_NAME).expanduser())
        return select_default_output(name, self.task_family, list_corpus_locations(self.corpus))

    def has_default_output(self) -> bool:
        return getattr(self, "output_directory", None) == ""

    def check_output_path(self) -> None:
        check_output_directory(self.get_output_path(), (RUN_FILE_NAME, SKIPPED_NAME, *self.output_names))

    def get_step_parameters(self) -> dict[str, dict[str, Any]]:
        return recursively_unfreeze(self.step_parameters)

    @property
    def root(self) -> Path:
        return Path(self.artifact_directory).expanduser().resolve()

    def get_state_path(self, suffix: str) -> Path:
        """Return a path that is private to this task in this Luigi process and its worker processes."""
        return self.root / TEMPORARY / f"{self.task_id}.{suffix}"

    def requires(self) -> ResolvePlan:
        planning = ResolvePlan(self.task_id)
        planning.entry_task = self
        return planning

    def output(self) -> luigi.LocalTarget:
        """The record `run.json` in the output directory, beside the result files."""
        return luigi.LocalTarget(self.get_output_path() / RUN_FILE_NAME)

    def complete(self) -> bool:
        """Whether this process has run the task, and its inputs and its output are unchanged since."""
        # `ResolvePlan` reports these errors.
        with suppress(OSError, InputError):
            plan = Plan.model_validate_json((marker := self.get_state_path("finished")).read_bytes())
            is_current = plan.input_signature == compute_input_signature(self, plan.manifest)
            return is_current and Path(self.output().path).stat().st_mtime_ns <= marker.stat().st_mtime_ns
        return False

    def run(self) -> Stages:
        acquire_usage_lock(self.root, self.task_id)
        plan = Plan.model_validate_json((plan_path := self.get_state_path("plan")).read_bytes())
        yield (ingestion := IngestFiles(plan))
        check_rejections(plan, ingestion.artifact)
        yield from self.run_stages(plan)
        self.get_state_path("finished").write_text(plan.model_dump_json())
        plan_path.unlink()
        close_executors()
        release_usage_lock(self.root, self.task_id)


@EntryTask.event_handler(luigi.Event.DEPENDENCY_DISCOVERED)
def prepare_run(task: EntryTask, planning: ResolvePlan) -> None:
    """Luigi calls this in its main process, the only one that lives as long as the run, to hold its lock."""
    # `ResolvePlan` reports these errors.
    with suppress(OSError, InputError):
        acquire_usage_lock(task.root, task.task_id)
        task.get_state_path("plan").unlink(missing_ok=True)
