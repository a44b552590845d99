"""Run FullEvaluation with an empty artifact directory, and print its scores, duration and peak memory.

python benchmarks/evaluation.py MANIFEST METHODS [LUIGI OPTIONS]

The result stays in results/benchmarks/<manifest name>-<methods>.
"""

import argparse
import json
import tempfile
from pathlib import Path
from typing import Any

from process_measurement import measure_task

from sketchrec.utils.text_table import format_columns


def format_score(scores: dict[str, Any], name: str) -> str:
    low, high = scores["intervals"][name]
    return f"{scores[name]:.4f} ({low:.3f}-{high:.3f})"


def format_classifier_scores(scores: dict[str, Any]) -> dict[str, str]:
    curve = {
        f"{point['example_count']}/class": f"{point['accuracy']:.3f}" for point in scores["learning_curve"]
    }
    others = {"balanced": scores["balanced_accuracy"], "top-3": scores["top_3_accuracy"]}
    return {
        "accuracy": format_score(scores, "accuracy"),
        **{name: f"{value:.3f}" for name, value in others.items()},
        **curve,
    }


def format_detector_scores(scores: dict[str, Any]) -> dict[str, str]:
    others = {
        "precision": scores["precision"],
        "recall": scores["recall"],
        "AP": scores["average_precision"],
        "R@0.257": scores["recall_at_precision"]["0.257"],
        "strokes": scores["stroke_accuracy"],
        "diagrams": scores["diagram_accuracy"],
        "review P": scores["review"]["precision"],
        "review R": scores["review"]["recall"],
        "coverage": scores["candidates"]["coverage"],
    }
    intervals = {"box F1": format_score(scores, "f1"), "exact F1": format_score(scores, "exact_f1")}
    return intervals | {name: f"{value:.3f}" for name, value in others.items()}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("manifest", type=Path)
    parser.add_argument("methods")
    arguments, options = parser.parse_known_args()
    output_directory = Path("results", "benchmarks", f"{arguments.manifest.stem}-{arguments.methods}")
    with tempfile.TemporaryDirectory() as artifact_directory:
        options += ["--corpus", arguments.manifest, "--methods", arguments.methods]
        options += ["--artifact-directory", artifact_directory, "--output-directory", output_directory]
        cold, warm = (measure_task("FullEvaluation", *options) for _ in range(2))
    (output_directory / "cold.log").write_text(cold.output)
    metrics = json.loads((output_directory / "metrics.json").read_text())
    for kind, describe_method in (
        ("classification", format_classifier_scores),
        ("detection", format_detector_scores),
    ):
        if rows := [{"": method, **describe_method(scores)} for method, scores in metrics[kind].items()]:
            print(format_columns([list(rows[0]), *(list(row.values()) for row in rows)]))
    print(f"cold {cold.seconds:.0f} s and {cold.total_gigabytes:.1f} GB, again {warm.seconds:.1f} s")


if __name__ == "__main__":
    main()
