"""Write a corpus's test sketches as each pen application's SVG, score them, and time a large page."""

import argparse
import io
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import numpy as np
from bullseye_path import measure_seconds
from classifier_evaluation import split_corpus
from svg_exporters import EXPORTERS, MARGIN, Strokes
from threadpoolctl import threadpool_limits

import sketchrec
from sketchrec.metrics.detection_matching import match_predictions
from sketchrec.sketch import Sketch
from sketchrec.utils.text_table import format_columns

PAGE_STROKE_COUNT = 1000


def export_inkml(strokes: Strokes) -> str:
    traces = (", ".join(f"{x:.3f} {y:.3f}" for x, y in stroke) for stroke in strokes)
    return f"<ink>{''.join(f'<trace>{trace}</trace>' for trace in traces)}</ink>"


def read_content(content: str) -> Sketch:
    return sketchrec.read_sketches(io.BytesIO(content.encode()))[0]


def move_strokes(sketch: Sketch) -> tuple[Strokes, np.ndarray]:
    """Return the strokes on a page with a margin, and their displacement."""
    shift = MARGIN - sketch.points.min(axis=0)
    return [stroke + shift for stroke in sketch.get_strokes()], shift


def create_page(sketches: Sequence[Sketch]) -> Strokes:
    """Lay sketches out in rows, at their size in pixels."""
    pitch = max(np.ptp(sketch.points, axis=0).max() for sketch in sketches)
    strokes = (
        stroke + pitch * np.array(divmod(index, 6))
        for index, sketch in enumerate(cycle(sketches))
        for stroke in move_strokes(sketch)[0]
    )
    return list(islice(strokes, PAGE_STROKE_COUNT))


def convert_sketch(sketch: Sketch, export: Callable[[Strokes], str]) -> Sketch:
    strokes, shift = move_strokes(sketch)
    result = read_content(export(strokes))
    return replace(result, points=result.points - shift)


def score_boxes(model: sketchrec.Recognizer, originals: Sequence[Sketch], copies: Sequence[Sketch]) -> float:
    """Return the box F1 of the predictions for `copies` against the labels of `originals`."""
    return match_predictions(originals, model.predict(copies)).compute_scores()["f1"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="a labelled corpus in pixels, such as mit-circuits.toml")
    parser.add_argument("--model-path", type=Path, help="a detector (default: grouping, trained on fold 0)")
    parser.add_argument("--writers", nargs="+", help="with --model-path, the writers that it has not seen")
    arguments = parser.parse_args()
    if bool(arguments.model_path) != bool(arguments.writers):
        parser.error("--model-path and --writers require each other")
    corpus = sketchrec.load_corpus(arguments.corpus)
    if arguments.model_path:
        model = sketchrec.load_model(arguments.model_path)
        sketches = [
            item for item in corpus.sketches if item.is_labelled and item.writer_id in arguments.writers
        ]
    else:
        training_sketches, sketches = split_corpus(corpus, 0)[0]
        model = sketchrec.Recognizer("grouping").fit(training_sketches)
    page_strokes = create_page(sketches)
    small_page_strokes = page_strokes[: len(page_strokes) // 4]
    print(
        f"{len(sketches)} sketches; page of {len(page_strokes)} strokes, {sum(map(len, page_strokes))} points"
    )
    rows = [["written as", "box F1", "strokes read", "page, MB", "page, s", "ratio to a quarter"]]
    with threadpool_limits(1):
        for name, export in {"InkML": export_inkml, **EXPORTERS}.items():
            copies = [convert_sketch(sketch, export) for sketch in sketches]
            f1, stroke_count = score_boxes(model, sketches, copies), sum(item.stroke_count for item in copies)
            pages = export(page_strokes), export(small_page_strokes)
            seconds, small_seconds = (measure_seconds(partial(read_content, page), 2)[0] for page in pages)
            timing = f"{len(pages[0]) / 1e6:.1f}", f"{seconds:.2f}", f"{seconds / small_seconds:.1f}"
            rows.append([name, f"{f1:.3f}", str(stroke_count), *timing])
    print(format_columns(rows))


if __name__ == "__main__":
    main()
