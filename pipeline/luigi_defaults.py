"""Luigi settings that make a plain command work: no daemon, non-zero exit on failure, readable errors."""

import logging
import multiprocessing
import sys
from pathlib import Path
from types import TracebackType
from typing import Any

from luigi.cmdline_parser import CmdlineParser
from luigi.configuration import get_config
from luigi.interface import core
from luigi.parameter import ParameterException

from sketchrec.errors import InputError

DEFAULTS = {
    # Runs coordinate through file locks. Under Luigi's lock, a second identical command would do nothing.
    "core": {"no_lock": "true", "log_level": "WARNING"},
    "retcode": dict.fromkeys(
        ("already_running", "missing_data", "not_run", "scheduling_error", "task_failed"), "1"
    ),
    "worker": {"wait_interval": "0.1", "wait_jitter": "0"},
}
SCHEDULER_OPTIONS = (
    "scheduler_host",
    "scheduler_port",
    "scheduler_url",
    "default-scheduler-host",
    "default-scheduler-url",
)


def shorten_expected_error(record: logging.LogRecord) -> bool:
    """Replace the traceback of an error that is not a defect with its message."""
    error = record.exc_info[1] if record.exc_info else None
    if isinstance(error, InputError | OSError | MemoryError | ParameterException):
        record.msg, record.args, record.exc_info = str(error) or type(error).__name__, (), None
    return True


def print_uncaught_error(
    kind: type[BaseException], error: BaseException, traceback: TracebackType | None
) -> None:
    if issubclass(kind, KeyboardInterrupt):
        print("Interrupted. The same command resumes after the finished shards.", file=sys.stderr)
    else:
        sys.__excepthook__(kind, error, traceback)


def select_scheduler(cls: Any, params: Any, args: Any, kwargs: Any) -> list[tuple[str, Any]]:
    """Use the central scheduler if the command line or `luigi.build` names one and not the local scheduler.

    Luigi has no hook for this, so the function replaces `core.get_param_values`.
    """
    given = dict(kwargs)
    if parser := CmdlineParser.get_instance():
        given = {name.removeprefix("core_"): value for name, value in vars(parser.known_args).items()} | given
    if any(given.get(option) for option in SCHEDULER_OPTIONS) and not given.get("local_scheduler"):
        kwargs = {"local_scheduler": False, **kwargs}
    return super(core, cls).get_param_values(params, args, kwargs)


def apply_defaults() -> None:
    """Set the options that the user's configuration leaves unset."""
    config = get_config()
    has_central_scheduler = any(config.has_option("core", option) for option in SCHEDULER_OPTIONS)
    core_defaults = DEFAULTS["core"] | {"local_scheduler": str(not has_central_scheduler)}
    for section, values in (DEFAULTS | {"core": core_defaults}).items():
        for option, value in values.items():
            if not config.has_option(section, option):
                config.set(section, option, value)
    core.get_param_values = classmethod(select_scheduler)
    logging.getLogger("luigi-interface").addFilter(shorten_expected_error)
    if Path(sys.argv[0]).name == "luigi":
        sys.excepthook = print_uncaught_error
    # Dask's and Luigi's worker processes fork from one server, which then imports the project for all.
    multiprocessing.set_forkserver_preload(["__main__", "pipeline.stage_commands", "pipeline.sweep"])
