"""Measure the calibration of `fusion`, and its accuracy with a stray dot, against the number of examples.

python benchmarks/fusion_calibration.py CORPUS...

A model is trained on a sample of the first fold's training symbols and tested on a sample of its test
symbols. "fixed" is the expected calibration error of the same networks with a fixed factor of the logits. A
stray dot is uniform in the symbol's box plus a margin of 0.1 ("near") or 0.7 ("far") diagonals.
"""

import argparse
from pathlib import Path

import numpy as np
from classifier_evaluation import sample_sketches, split_corpus

from sketchrec.classifiers.fusion.method import DEFAULT_INVERSE_TEMPERATURE
from sketchrec.geometry.ragged import gather_symbol_ink
from sketchrec.io.corpus import load_corpus
from sketchrec.learning.few_examples import rank_examples, select_examples
from sketchrec.metrics.breakdowns import measure_calibration
from sketchrec.recognizer import Recognizer
from sketchrec.sketch import Sketch
from sketchrec.utils.text_table import format_columns

EXAMPLE_COUNTS = (1, 3, 5, 10, 50)
TEST_SYMBOL_COUNT = 1500
DOT_MARGINS = (0.1, 0.7)


def isolate_with_dots(sketches: list[Sketch], margin: float) -> list[Sketch]:
    """Return one sketch per symbol, with a dot at a random position and index of the stroke order."""
    ink, generator, dotted = gather_symbol_ink(sketches), np.random.default_rng(0), []
    for index in range(ink.symbol_count):
        points, offsets, _ = ink.select_symbols([index])
        strokes, padding = np.split(points, offsets[1:-1]), margin * np.linalg.norm(np.ptp(points, axis=0))
        dot = generator.uniform(points.min(axis=0) - padding, points.max(axis=0) + padding, (1, 2))
        strokes.insert(generator.integers(len(strokes) + 1), dot)
        dotted.append(Sketch.from_strokes(strokes))
    return dotted


def classify_symbols(model: Recognizer, sketches: list[Sketch], labels: list[str]) -> tuple[float, float]:
    """Return the accuracy and the expected calibration error."""
    predictions = model.predict(sketches)
    is_correct = predictions["predicted_label"].to_numpy() == np.array(labels)
    calibration = measure_calibration(is_correct, predictions["score"].to_numpy())
    return is_correct.mean(), calibration["expected_calibration_error"] if calibration else np.nan


def measure_corpus(path: Path) -> list[list[str]]:
    training, test = split_corpus(load_corpus(path), 0)[0]
    test = sample_sketches(test, TEST_SYMBOL_COUNT, 0)
    labels = [symbol.label for sketch in test for symbol in sketch.symbols]
    dotted = [isolate_with_dots(test, margin) for margin in DOT_MARGINS]
    pairs = np.array([(i, j) for i, sketch in enumerate(training) for j in range(len(sketch.symbols))])
    ranks = rank_examples([training[i].symbols[j].label for i, j in pairs], np.random.default_rng(0))
    rows = []
    for count in EXAMPLE_COUNTS:
        model = Recognizer("fusion").fit(select_examples(training, pairs[ranks < count].tolist()))
        accuracy, error = classify_symbols(model, test, labels)
        dot_accuracies = [classify_symbols(model, sketches, labels)[0] for sketches in dotted]
        model.states_["fusion"] = {**model.states_["fusion"], "slope": np.array(DEFAULT_INVERSE_TEMPERATURE)}
        values = accuracy, *dot_accuracies, error, classify_symbols(model, test, labels)[1]
        rows.append([path.stem, str(count), *(f"{value:.3f}" for value in values)])
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("corpora", type=Path, nargs="+")
    rows = [row for path in parser.parse_args().corpora for row in measure_corpus(path)]
    headings = ["corpus", "per class", "accuracy", "near dot", "far dot", "calibration error", "fixed"]
    print(format_columns([headings, *rows]))


if __name__ == "__main__":
    main()
