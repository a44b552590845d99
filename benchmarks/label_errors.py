"""Measure how many of the first suspected label errors of a result touch ink whose label is corrected."""

import argparse
from collections import Counter
from pathlib import Path

import pyarrow.parquet as pq

from schemas.tables import SPAN_FIELDS
from sketchrec.io.corpus import load_corpus
from sketchrec.metrics.audit_tables import LABEL_ERRORS_FILE
from sketchrec.sketch import Sketch

type Points = frozenset[tuple[int, int]]


def expand_spans(spans: list[list[int]]) -> Points:
    return frozenset(
        (stroke_index, index) for stroke_index, start, stop in spans for index in range(start, stop)
    )


def list_symbols(sketch: Sketch) -> set[tuple[str, Points]]:
    return {(symbol.label, expand_spans(symbol.spans.tolist())) for symbol in sketch.symbols}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("result_directory", type=Path, help="an evaluation of the original labels")
    parser.add_argument("original_manifest")
    parser.add_argument("corrected_manifest")
    parser.add_argument("--count", type=int, default=50, help="the number of suspects to check")
    arguments = parser.parse_args()

    original, corrected = (
        {sketch.sketch_id: list_symbols(sketch) for sketch in load_corpus(path).sketches}
        for path in (arguments.original_manifest, arguments.corrected_manifest)
    )
    suspects = pq.read_table(arguments.result_directory / LABEL_ERRORS_FILE)[: arguments.count].to_pylist()
    counts: dict[str, Counter[str]] = {"all": Counter()}
    for suspect in suspects:
        ink = expand_spans([[span[name] for name in SPAN_FIELDS] for span in suspect["spans"]])
        before, after = original[suspect["sketch_id"]], corrected[suspect["sketch_id"]]
        changed_ink = frozenset().union(*(points for _, points in before ^ after))
        outcome = Counter(
            suspects=1,
            touch=int(bool(ink & changed_ink)),
            agree=sum(
                label == suspect["proposed_label"] and 2 * len(ink & points) > len(ink | points)
                for label, points in after - before
            ),
        )
        for kind in ("all", suspect["kind"]):
            counts.setdefault(kind, Counter()).update(outcome)

    print(f"{'Kind':<15}{'Suspects':>9}{'Touch corrected ink':>21}{'Agree with the correction':>27}")
    for kind, row in counts.items():
        print(f"{kind:<15}{row['suspects']:>9}{row['touch']:>21}{row['agree']:>27}")
    print("A suspect agrees if it proposes a corrected symbol's label and its points with an IoU above 0.5.")


if __name__ == "__main__":
    main()
