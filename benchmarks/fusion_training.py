"""Measure the training time and peak memory of `fusion` against the number of symbols, on one core.

python benchmarks/fusion_training.py CORPUS

The training sketches of the first fold are sampled, or repeated, to each symbol count. Every size runs in a
new process. The peak is that process's resident memory, including the libraries and the sketches. Accuracy is
measured on the fold's test symbols; repeated sketches add no information.
"""

import argparse
import copy
import resource
import sys
import time
from concurrent.futures import ProcessPoolExecutor

from classifier_evaluation import compute_hits, sample_sketches, split_corpus
from threadpoolctl import threadpool_limits

from sketchrec.io.corpus import load_corpus
from sketchrec.recognizer import Recognizer
from sketchrec.sketch import Sketch

BYTES_PER_RESIDENT_UNIT = 1 if sys.platform == "darwin" else 1024


def measure_training(training: list[Sketch], test: list[Sketch], symmetry: str, symbol_count: int) -> str:
    """Return the table row of one training size."""
    copy_count = -(-symbol_count // sum(len(sketch.symbols) for sketch in training))
    sketches = [copy.deepcopy(sketch) for sketch in sample_sketches(training * copy_count, symbol_count, 0)]
    symbol_count = sum(len(sketch.symbols) for sketch in sketches)
    recognizer = Recognizer("fusion", symmetry=symmetry)
    with threadpool_limits(1):
        # The first fit compiles or loads the kernels.
        recognizer.fit(sketches[:1]).predict(test[:1])
        start = time.process_time()
        recognizer.fit(sketches)
        fit_seconds = time.process_time() - start
        hits, prediction_seconds = compute_hits(recognizer, test)
    peak_bytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * BYTES_PER_RESIDENT_UNIT
    return (
        f"{symbol_count:>8,} {fit_seconds:>8.1f} {1000 * fit_seconds / symbol_count:>14.2f} "
        f"{peak_bytes / 1e6:>8.0f} {1000 * prediction_seconds / len(hits):>18.3f} {hits[:, 0].mean():>9.4f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus")
    parser.add_argument("--symbol-counts", type=int, nargs="+", default=[1000, 10_000, 100_000])
    arguments = parser.parse_args()
    corpus = load_corpus(arguments.corpus)
    training, test = split_corpus(corpus, 0)[0]
    print(" symbols    fit s  fit ms/symbol  peak MB  predict ms/symbol  accuracy", flush=True)
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as executor:
        for count in arguments.symbol_counts:
            row = executor.submit(measure_training, training, test, corpus.manifest.symmetry, count).result()
            print(row, flush=True)


if __name__ == "__main__":
    main()
