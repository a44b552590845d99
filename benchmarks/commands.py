"""Time every task and command, including start-up, on the built-in corpus and on a large one.

python benchmarks/commands.py LARGE_CORPUS [--methods fusion]

The first row starts with an empty kernel cache, as the first command after installation does.
"""

import argparse
import os
import tempfile
from pathlib import Path

import pyarrow.parquet as pq
from process_measurement import measure_command, measure_task

from sketchrec.synthetic.corpus import write_corpus
from sketchrec.utils.text_table import format_columns


def measure_commands(corpus: Path, methods: list[str]) -> dict[str, float]:
    """Run in the working directory, each task on the artifacts that the earlier ones left."""
    evaluation = ("FullEvaluation", "--corpus", corpus, *methods, "--output-directory", "evaluation")
    tasks = {
        "IngestCorpus": ("IngestCorpus", "--corpus", corpus),
        "FullEvaluation": evaluation,
        "FullEvaluation again": evaluation,
        "TrainModel": ("TrainModel", "--corpus", corpus, "--model-path", "model"),
        "RecognizeCorpus": (
            "RecognizeCorpus",
            "--corpus",
            corpus,
            "--model-path",
            "model",
            "--output-directory",
            "recognition",
        ),
    }
    seconds = {name: measure_task(*arguments).seconds for name, arguments in tasks.items()}
    sketch_id = pq.read_table("evaluation/sketches.parquet")["sketch_id"][0].as_py()
    commands = [
        ("--help",),
        ("list",),
        ("inspect", "tables"),
        ("verify",),
        ("verify", "--recompute"),
        ("diff", "evaluation", "recognition"),
        ("prune",),
        ("draw", "evaluation", sketch_id, "--output", "sketch.png"),
        *(
            ("export", f"--format={name}", "recognition", "--output", name)
            for name in ("inkml", "coco", "csv")
        ),
    ]
    for command in commands:
        name = " ".join(["sketchrec", command[0], *(word for word in command[1:2] if word.startswith("--"))])
        seconds[name] = measure_command("sketchrec", *command).seconds
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--methods", default="fusion", help="the methods to evaluate on the large corpus")
    arguments = parser.parse_args()
    corpus = arguments.corpus.absolute()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["NUMBA_CACHE_DIR"] = f"{scratch}/kernels"
        for name in ("first", "small", "large"):
            Path(scratch, name).mkdir()
        os.chdir(f"{scratch}/first")
        first_seconds = measure_task("FullEvaluation").seconds
        os.chdir(f"{scratch}/small")
        small = measure_commands(write_corpus(Path("corpus")), [])
        os.chdir(f"{scratch}/large")
        large = measure_commands(corpus, ["--methods", arguments.methods])
        os.chdir(corpus.parent)
    rows = [[name, f"{small[name]:.2f}", f"{large[name]:.2f}"] for name in small]
    first_row = ["FullEvaluation with compilation", f"{first_seconds:.2f}", ""]
    print(format_columns([["seconds", "built-in", corpus.stem], first_row, *rows]))


if __name__ == "__main__":
    main()
