"""The `sketchrec` command line. Only the subcommand that runs imports its libraries."""

import argparse
import signal
import sys
from collections.abc import Sequence
from pathlib import Path

from sketchrec.errors import InputError
from tasks.storage.layout import DEFAULT_ARTIFACT_DIRECTORY
lazy from pipeline.cli import subcommands

RUN_HELP = "an output directory, a run identifier (or a prefix) from `sketchrec list`, or `latest`"


def parse_count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError(f"{text!r} is not a non-negative integer")
    return int(text)


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="sketchrec", description="Audit the runs and artifacts of the pipeline."
    )
    subparsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    root_help = f"default: {DEFAULT_ARTIFACT_DIRECTORY}, or the one that an output directory names"
    parser.add_argument("--artifact-directory", type=Path, metavar="A", help=root_help)

    def add_command(name: str, description: str, has_json: bool = False) -> argparse.ArgumentParser:
        command = subparsers.add_parser(name, help=description, description=description)
        command.add_argument(
            "--artifact-directory", type=Path, metavar="A", help=root_help, default=argparse.SUPPRESS
        )
        if has_json:
            command.add_argument("--json", action="store_true", help="print JSON")
        return command

    add_command("list", "list runs and artifacts with stage, size and age", has_json=True)

    command = add_command("inspect", "show an artifact's parameters, lineage, schema and rows", has_json=True)
    command.add_argument(
        "artifact", help="a name or key (or a prefix), a stage (its latest artifact), or a run"
    )
    command.add_argument("--rows", type=parse_count, default=5, metavar="N", help="rows to show (default: 5)")

    command = add_command("verify", "check checksums, schemas and that no fit used a test writer")
    command.add_argument(
        "--recompute",
        type=parse_count,
        nargs="?",
        const=5,
        default=0,
        metavar="N",
        help="also recompute N sketches of each run (default: 5) and compare",
    )

    command = add_command("diff", "compare two runs", has_json=True)
    command.add_argument("before", help=RUN_HELP)
    command.add_argument("after", help=RUN_HELP)

    command = add_command("prune", "delete the artifacts that no kept run uses (a dry run by default)")
    command.add_argument(
        "--delete", action="store_true", help="delete, instead of listing what would be deleted"
    )
    command.add_argument(
        "--keep",
        type=parse_count,
        default=1,
        metavar="N",
        help="latest runs to keep per output path (default: 1)",
    )

    command = add_command("draw", "draw one sketch at any stage")
    command.add_argument("run", help=RUN_HELP)
    command.add_argument("sketch_id")
    command.add_argument(
        "--stage", default="ingest", help="ingest (the labels; default), a method, or [METHOD.]STEP"
    )
    command.add_argument("--output", type=Path, required=True, help="a .svg or .png file")

    command = add_command("export", "export recognized symbols as InkML, COCO JSON or CSV")
    command.add_argument("run", help=RUN_HELP)
    command.add_argument("--format", choices=("inkml", "coco", "csv"), required=True)
    command.add_argument(
        "--output", type=Path, required=True, help="a new file, or a new directory for inkml"
    )
    command.add_argument("--method", help="the method whose results to export, if the run has several")
    command.add_argument("--corpus", help="where the source files are, if they have moved since the run")
    return parser


def run_command(argument_list: Sequence[str] | None = None) -> int:
    """Return the exit status: 1 if `verify` finds an error, 2 for invalid arguments or input files."""
    arguments = build_parser().parse_args(argument_list)
    arguments.root = (arguments.artifact_directory or DEFAULT_ARTIFACT_DIRECTORY).expanduser().resolve()
    try:
        return getattr(subcommands, f"run_{arguments.command}")(arguments) or 0
    except (InputError, OSError) as error:
        print(f"sketchrec {arguments.command}: {error}", file=sys.stderr)
        return 2


def main() -> None:
    # End quietly when a pager or `head` closes the pipe.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    sys.exit(run_command())
