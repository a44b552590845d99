"""Score a method on perturbed test sketches and on foreign pages. It trains on two thirds of the writers.

A corpus with a fixed split keeps it. With `--test-corpus`, the method trains on the whole first corpus, and
is only scored on the whole second one.
"""

import argparse
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from classifier_evaluation import sample_sketches, split_corpus
from perturbations import Perturbations, change_sketches, collect_words, isolate_symbols, mix_sizes
from threadpoolctl import threadpool_limits

from sketchrec import Recognizer, Sketch, load_corpus
from sketchrec.metrics.detection_matching import find_right_sketches, match_predictions
from sketchrec.review import CONFIDENCE_THRESHOLD
from sketchrec.synthetic.page import Page
from sketchrec.utils.text_table import format_columns

SYMBOL_LIMIT = 1000
FOREIGN_PAGE_COUNT = 20
TEXT_PAGE_WORD_COUNT = 40


def compare_scores(recognizer: Recognizer, variants: dict[str, Sequence[Sketch]]) -> None:
    scores = {name: recognizer.score(sketches) for name, sketches in variants.items()}
    rows = [[name, f"{score:.3f}", f"{score - scores['clean']:+.3f}"] for name, score in scores.items()]
    print(format_columns([["test ink", "score", "change"], *rows]))


def compare_foreign_pages(recognizer: Recognizer, pages: dict[str, Sequence[Sketch]]) -> None:
    rows = [["foreign pages", "without detection", "detections per page", "confidence < 0.1"]]
    for name, sketches in pages.items():
        table = recognizer.predict(sketches)
        counts = np.bincount(table["sketch_index"].to_numpy(), table["accepted"].to_numpy(), len(sketches))
        is_doubted = recognizer.review(sketches)["confidence"].to_numpy() < 0.1
        rows.append([name, f"{np.mean(counts == 0):.2f}", f"{counts.mean():.1f}", f"{is_doubted.mean():.2f}"])
    print(format_columns(rows))


def score_transfer(recognizer: Recognizer, sketches: Sequence[Sketch]) -> None:
    table = recognizer.predict(sketches)
    matching, is_right = match_predictions(sketches, table), find_right_sketches(sketches, table)
    is_confident = recognizer.review(sketches)["confidence"].to_numpy() >= CONFIDENCE_THRESHOLD
    print(
        f"box F1 {matching.compute_scores()['f1']:.3f}; {is_right.sum()} of {len(sketches)} sketches right; "
        f"{is_confident.sum()} confident, of which {(is_confident & is_right).sum()} right"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("manifest", type=Path)
    parser.add_argument("method")
    parser.add_argument("--handwriting", nargs=2, metavar=("MANIFEST", "LABEL"), help="real words for notes")
    parser.add_argument("--foreign", nargs="*", type=Path, default=[], help="corpora of other diagram types")
    parser.add_argument("--test-corpus", type=Path)
    arguments = parser.parse_args()
    corpus, recognizer = load_corpus(arguments.manifest), Recognizer(arguments.method)
    if arguments.test_corpus:
        test = [sketch for sketch in load_corpus(arguments.test_corpus) if sketch.is_labelled]
        score_transfer(recognizer.fit(corpus), test)
        return
    if not corpus.manifest.split:
        corpus = replace(corpus, manifest=corpus.manifest.model_copy(update={"fold_count": 3}))
    training, test = split_corpus(corpus, 0)[0]
    recognizer.fit(training)
    test = sample_sketches(test, SYMBOL_LIMIT, 0)
    path, label = arguments.handwriting or ("", "")
    perturbations = Perturbations(collect_words(load_corpus(path).sketches, label) if path else [])
    changes: dict[str, Callable[[Page], None]] = perturbations.list_page_changes()
    if recognizer.build_method().kind == "classification":
        test = isolate_symbols(test)
        changes = {name: changes[name] for name in ("noise", "pieces")} | {
            "stray dot": perturbations.add_stray_dot
        }
        compare_scores(
            recognizer,
            {"clean": test} | {name: change_sketches(test, change) for name, change in changes.items()},
        )
        return
    variants = {"clean": test} | {name: change_sketches(test, change) for name, change in changes.items()}
    compare_scores(
        recognizer, variants | {"mixed sizes": mix_sizes(test), "single symbols": isolate_symbols(test)}
    )
    pages: dict[str, Sequence[Sketch]] = {}
    if path:
        build_page = partial(perturbations.build_text_page, TEXT_PAGE_WORD_COUNT, 30)
        pages["text"] = [build_page().build_sketch() for _ in range(FOREIGN_PAGE_COUNT)]
    for other in map(load_corpus, arguments.foreign):
        indices = np.random.default_rng(0).permutation(len(other.sketches))[:FOREIGN_PAGE_COUNT]
        pages[other.name] = [other.sketches[index] for index in indices]
    if pages:
        compare_foreign_pages(recognizer, pages)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
