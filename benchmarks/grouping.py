"""Measure `grouping` on one core: shuffled stroke order, time against `window`, and page scaling."""

import argparse
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
from bullseye_path import measure_seconds
from classifier_evaluation import split_corpus
from threadpoolctl import threadpool_limits

from sketchrec.io.corpus import load_corpus
from sketchrec.metrics.detection_matching import match_predictions
from sketchrec.recognizer import Recognizer
from sketchrec.sketch import Sketch
from sketchrec.synthetic.pages import shuffle_strokes, tile_sketches
from sketchrec.utils.text_table import format_columns

PAGE_STROKE_COUNTS = (500, 5000)
TIMED_SKETCH_COUNT = 30


def compare_stroke_orders(folds: Sequence[tuple[Recognizer, list[Sketch]]]) -> None:
    """Print the F1 of all folds together."""
    generator = np.random.default_rng(0)
    rows = [["stroke order", "box F1", "exact F1"]]
    for order in ("original", "shuffled"):
        counts = np.zeros((2, 2))
        for recognizer, sketches in folds:
            if order == "shuffled":
                sketches = [shuffle_strokes(sketch, generator) for sketch in sketches]
            predictions = recognizer.predict(sketches)
            for is_exact, row in zip((False, True), counts, strict=True):
                matching = match_predictions(sketches, predictions, is_exact)
                correct_count = np.count_nonzero(matching.is_correct & matching.is_accepted)
                row += 2 * correct_count, np.count_nonzero(matching.is_accepted) + matching.symbol_count
        rows.append([order, *(f"{numerator / denominator:.4f}" for numerator, denominator in counts)])
    print(format_columns(rows))


def compare_times(recognizers: Sequence[Recognizer], sketches: Sequence[Sketch]) -> None:
    seconds = [measure_seconds(partial(recognizer.predict, sketches), 3)[0] for recognizer in recognizers]
    for recognizer, duration in zip(recognizers, seconds, strict=True):
        milliseconds = duration / len(sketches) * 1e3
        print(f"{recognizer.method}: {milliseconds:.1f} ms per sketch, ratio {duration / seconds[0]:.1f}")


def compare_pages(recognizer: Recognizer, sketches: Sequence[Sketch]) -> None:
    """Time pages that repeat one page of `sketches`, so that all have the same mix of strokes."""
    tile = tile_sketches(sketches, PAGE_STROKE_COUNTS[0])
    seconds = []
    for stroke_count in PAGE_STROKE_COUNTS:
        page = tile_sketches([tile], tile.stroke_count * (stroke_count // PAGE_STROKE_COUNTS[0]))
        duration, predictions = measure_seconds(partial(recognizer.predict, [page]), 3)
        seconds.append(duration)
        f1 = match_predictions([page], predictions).compute_scores()["f1"]
        ratio = duration / seconds[0]
        print(f"page of {page.stroke_count} strokes: {duration:.2f} s, ratio {ratio:.1f}, box F1 {f1:.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "corpus", type=Path, help="a labelled corpus without box_margin, such as mit-circuits.toml"
    )
    parser.add_argument("--fold-count", type=int, default=3, help="evaluation folds that are used at most")
    parser.add_argument("--without-window", action="store_true", help="omit the comparison with `window`")
    arguments = parser.parse_args()
    corpus = load_corpus(arguments.corpus)
    if corpus.manifest.box_margin:
        parser.error(f"{arguments.corpus} has box_margin = {corpus.manifest.box_margin}; expected 0")
    build_recognizer = partial(Recognizer, symmetry=corpus.manifest.symmetry)
    splits = split_corpus(corpus, 0)[: arguments.fold_count]
    with threadpool_limits(1):
        folds = [(build_recognizer("grouping").fit(training), test) for training, test in splits]
        compare_stroke_orders(folds)
        recognizers = [folds[0][0]]
        if not arguments.without_window:
            recognizers.append(build_recognizer("window").fit(splits[0][0]))
        compare_times(recognizers, corpus.sketches[:: max(len(corpus.sketches) // TIMED_SKETCH_COUNT, 1)])
        compare_pages(*folds[0])


if __name__ == "__main__":
    main()
