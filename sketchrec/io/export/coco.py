"""Serialization of recognized sketches as a COCO object detection data set."""

import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from schemas.tables import SPAN_FIELDS
from sketchrec.io.export.predictions import RecognizedSketch
from sketchrec.sketch import Sketch, Symbol


def write_coco(
    path: Path, sketches: Iterable[RecognizedSketch], labels: Sequence[str], description: str
) -> None:
    """Write one image per sketch and one annotation per symbol. Identifiers start at 1."""
    category_ids = {label: index for index, label in enumerate(labels, 1)}
    categories = [{"id": index, "name": label} for label, index in category_ids.items()]
    header = {"info": {"description": description}, "licenses": [], "categories": categories}
    images = []
    annotation_id = 0
    with path.open("wb") as stream:
        stream.write(orjson.dumps(header).removesuffix(b"}") + b',"annotations":[')
        for image_id, (sketch, scores) in enumerate(sketches, 1):
            images.append({"id": image_id, **build_image_entry(sketch)})
            origin = images[-1]["origin"]
            for symbol, score in zip(sketch.symbols, scores, strict=True):
                stream.write(b",\n" if annotation_id else b"\n")
                annotation_id += 1
                keys = {"id": annotation_id, "image_id": image_id, "category_id": category_ids[symbol.label]}
                stream.write(orjson.dumps(keys | build_annotation_entry(symbol, score, origin)))
        stream.write(b'\n],"images":' + orjson.dumps(images) + b"}\n")


def build_image_entry(sketch: Sketch) -> dict[str, Any]:
    """The image covers the ink and the boxes. Its `origin` is (0, 0) unless a coordinate is negative."""
    corners = np.array([symbol.box for symbol in sketch.symbols]).reshape(-1, 2)
    axes = np.concatenate([sketch.points, corners]).T
    origin = [math.floor(values.min(initial=0)) for values in axes]
    width, height = (
        math.ceil(values.max(initial=start + 1)) - start for values, start in zip(axes, origin, strict=True)
    )
    extent = {"width": width, "height": height, "origin": origin}
    return {"file_name": sketch.sketch_id, **extent, "writer_id": sketch.writer_id}


def build_annotation_entry(symbol: Symbol, score: float, origin: Sequence[int]) -> dict[str, Any]:
    x_min, y_min, x_max, y_max = map(float, symbol.box)
    return {
        "bbox": [x_min - origin[0], y_min - origin[1], x_max - x_min, y_max - y_min],
        "area": (x_max - x_min) * (y_max - y_min),
        "iscrowd": 0,
        "score": score,
        "reviewed": False,
        "spans": [dict(zip(SPAN_FIELDS, span, strict=True)) for span in symbol.spans.tolist()],
    }
