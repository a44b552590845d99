"""Measure accuracy and time per symbol of every classifier beside dollarpy ($P), on one core.

python benchmarks/classifiers.py CORPUS

All methods run on a seeded sample of the first fold. dollarpy compares a symbol with every template in pure
Python, so it gets a few templates per class and a subsample of the test symbols. The column `subsample` gives
every method's accuracy on those same symbols.
"""

import argparse
import time
from collections import defaultdict

import dollarpy
import numpy as np
from classifier_evaluation import compute_hits, sample_sketches, split_corpus
from threadpoolctl import threadpool_limits

from sketchrec.io.corpus import load_corpus
from sketchrec.recognizer import Recognizer
from sketchrec.registry import METHOD_MODULES, get_method
from sketchrec.sketch import Sketch, Symbol

type Example = tuple[Sketch, Symbol]

# A smaller test set is repeated to this size, so that the time is that of a batch.
TIMED_SYMBOL_COUNT = 1000


def list_examples(sketches: list[Sketch]) -> list[Example]:
    return [(sketch, symbol) for sketch in sketches for symbol in sketch.symbols]


def convert_points(sketch: Sketch, symbol: Symbol) -> list[dollarpy.Point]:
    """Move the symbol's box to the origin, because dollarpy scales negative coordinates incorrectly."""
    strokes = [(stroke - symbol.box[:2]).tolist() for stroke in sketch.get_span_points(symbol.spans)]
    return [dollarpy.Point(x, y, index) for index, stroke in enumerate(strokes) for x, y in stroke]


def select_templates(sketches: list[Sketch], count_per_class: int) -> list[Example]:
    """Return the first examples of each class. dollarpy cannot resample ink that has only dots."""
    examples_by_label = defaultdict(list)
    for sketch, symbol in list_examples(sketches):
        if any(np.ptp(stroke, axis=0).any() for stroke in sketch.get_span_points(symbol.spans)):
            examples_by_label[symbol.label].append((sketch, symbol))
    return [example for examples in examples_by_label.values() for example in examples[:count_per_class]]


def run_dollarpy(templates: list[Example], examples: list[Example]) -> tuple[list[str | None], float]:
    """Return the predicted labels, None where dollarpy rejects a symbol or fails, and the CPU seconds."""
    template_points = [(symbol.label, convert_points(sketch, symbol)) for sketch, symbol in templates]
    labels, seconds = [], 0.0
    for example in examples:
        # dollarpy inserts points into its templates on every call, so each call gets copies.
        recognizer = dollarpy.Recognizer([dollarpy.Template(*template) for template in template_points])
        points = convert_points(*example)
        start = time.process_time()
        try:
            labels.append(recognizer.recognize(points)[0])
        except IndexError, ZeroDivisionError:
            labels.append(None)
        seconds += time.process_time() - start
    return labels, seconds


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus")
    parser.add_argument("--training-count", type=int, default=1500, help="training symbols sampled")
    parser.add_argument("--test-count", type=int, default=1000, help="test symbols sampled")
    parser.add_argument("--template-count", type=int, default=3, help="dollarpy templates per class")
    parser.add_argument(
        "--comparison-count", type=int, default=5000, help="dollarpy templates times subsampled test symbols"
    )
    parser.add_argument("--seed", type=int, default=0)
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    corpus, seed = load_corpus(arguments.corpus), arguments.seed
    training, test = split_corpus(corpus, seed)[0]
    training = sample_sketches(training, arguments.training_count, seed)
    test = sample_sketches(test, arguments.test_count, seed)
    examples, templates = list_examples(test), select_templates(training, arguments.template_count)
    subsample_size = max(arguments.comparison_count // len(templates), 1)
    subsample = np.random.default_rng(seed).permutation(len(examples))[:subsample_size]
    print(
        f"{corpus.name}, first fold, seed {seed}: {len(list_examples(training))} training, {len(examples)} "
        f"test symbols. dollarpy: {len(templates)} templates, a subsample of {len(subsample)} test symbols."
    )
    labels, seconds = run_dollarpy(templates, [examples[index] for index in subsample])
    baseline = 1000 * seconds / len(subsample)
    accuracy = np.mean(
        [label == examples[row][1].label for label, row in zip(labels, subsample, strict=True)]
    )
    print(f"{'method':12}{'accuracy':>10}{'subsample':>11}{'ms/symbol':>11}{'speedup':>9}")
    print(
        f"{'dollarpy':12}{'':10}{accuracy:11.3f}{baseline:11.3f}{1:9}   {labels.count(None)} without a label"
    )
    for method in METHOD_MODULES:
        if get_method(method).kind != "classification":
            continue
        recognizer = Recognizer(method, symmetry=corpus.manifest.symmetry, seed=seed).fit(training)
        # The first call also compiles or loads the kernels, so it is not timed.
        is_correct = compute_hits(recognizer, test)[0][:, 0]
        timed_hits, seconds = compute_hits(recognizer, test * -(-TIMED_SYMBOL_COUNT // len(examples)))
        milliseconds = 1000 * seconds / len(timed_hits)
        print(
            f"{method:12}{is_correct.mean():10.3f}{is_correct[subsample].mean():11.3f}"
            f"{milliseconds:11.3f}{baseline / milliseconds:9.0f}",
            flush=True,
        )


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
