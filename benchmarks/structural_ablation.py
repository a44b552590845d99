"""Measure each repair of the structural matcher: added alone to the paper's method, and removed alone.

python benchmarks/structural_ablation.py CORPUS
"""

import argparse

import numpy as np
from classifier_evaluation import compute_hits, sample_sketches, split_corpus
from threadpoolctl import threadpool_limits

from sketchrec.io.corpus import load_corpus
from sketchrec.recognizer import Recognizer

# The values of the `correspondences` step that disable each repair.
REPAIRS = {
    "short lines": {"endpoint_jitter": 0.0},
    "segmentation": {"ink_weight": 0.0, "anchor_count": 1, "matches_lines_to_arcs": False},
    "neighbors": {"neighbor_weight": 0.0},
    "several references": {"reference_count": 1},
}


def list_variants() -> dict[str, dict[str, object]]:
    paper = {name: value for values in REPAIRS.values() for name, value in values.items()}
    added = {
        f"paper + {repair}": {name: value for name, value in paper.items() if name not in values}
        for repair, values in REPAIRS.items()
    }
    removed = {f"default - {repair}": values for repair, values in REPAIRS.items()}
    return {"paper": paper, **added, **removed, "default": {}}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus")
    parser.add_argument("--fold-count", type=int, default=3, help="largest number of folds to run")
    parser.add_argument("--test-count", type=int, default=400, help="test symbols sampled per fold")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    corpus, seed = load_corpus(arguments.corpus), arguments.seed
    folds = [
        (sample_sketches(training, 2000, seed), sample_sketches(test, arguments.test_count, seed))
        for training, test in split_corpus(corpus, seed)[: arguments.fold_count]
    ]
    symbol_count = sum(len(sketch.symbols) for _, test in folds for sketch in test)
    print(f"{corpus.name}: {len(folds)} folds, {symbol_count} test symbols, seed {seed}")
    print(f"{'variant':30}{'top-1':>8}{'top-2':>8}{'top-3':>8}{'ms/symbol':>11}")
    for variant, values in list_variants().items():
        recognizer = Recognizer(
            "structural", {"correspondences": values}, symmetry=corpus.manifest.symmetry, seed=seed
        )
        hits, seconds = zip(
            *(compute_hits(recognizer.fit(train), test) for train, test in folds), strict=True
        )
        accuracies = "".join(f"{accuracy:8.3f}" for accuracy in np.concatenate(hits).mean(axis=0))
        print(f"{variant:30}{accuracies}{1000 * sum(seconds) / symbol_count:11.2f}", flush=True)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
