"""Measure the CPU time of reading one generated page in each form, at two sizes.

Usage: python benchmarks/page_reading.py [--stroke-count N]
"""

import argparse
import gzip
import io
import json
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow.csv
import pyarrow.parquet

from sketchrec.io.corpus import read_sketches

POINT_COUNT = 50
GROWTH_FACTOR = 8

type Strokes = list[list[list[float]]]


def generate_strokes(stroke_count: int) -> Strokes:
    generator = np.random.default_rng(0)
    steps = generator.normal(0, 2, (stroke_count, POINT_COUNT, 2))
    return (generator.uniform(0, (595, 842), (stroke_count, 1, 2)) + steps.cumsum(axis=1)).round(3).tolist()


def format_xournal(strokes: Strokes, has_erasers: bool = False) -> bytes:
    """With `has_erasers`, every tenth stroke is a whiteout stroke."""
    tools = ["pen"] * 9 + ["eraser" if has_erasers else "pen"]
    elements = "".join(
        f'<stroke tool="{tools[index % 10]}" color="#000000ff" width="2.8">'
        f"{' '.join(f'{x} {y}' for x, y in stroke)}</stroke>\n"
        for index, stroke in enumerate(strokes)
    )
    return gzip.compress(f"<xournal><page><layer>{elements}</layer></page></xournal>".encode())


def format_excalidraw(strokes: Strokes) -> bytes:
    element = {"type": "freedraw", "x": 5, "y": 5, "angle": 0.1, "strokeColor": "#1e1e1e"}
    elements = [element | {"points": stroke, "pressures": [0.5] * len(stroke)} for stroke in strokes]
    return json.dumps({"type": "excalidraw", "elements": elements}, indent=2).encode()


def format_gesture(strokes: Strokes) -> bytes:
    texts = ("".join(f'<Point X="{x}" Y="{y}" T="0"/>\n' for x, y in stroke) for stroke in strokes)
    return (
        f'<Gesture Name="page~01">{"".join(f"<Stroke>{text}</Stroke>" for text in texts)}</Gesture>'.encode()
    )


def format_wrapped_inkml(strokes: Strokes) -> bytes:
    traces = "".join(f"<trace>{','.join(f'{x} {y}' for x, y in stroke)}</trace>\n" for stroke in strokes)
    return f'<paper><ink xmlns="http://www.w3.org/2003/InkML">{traces}</ink></paper>'.encode()


def format_csv(strokes: Strokes) -> bytes:
    """A hover row follows each stroke."""
    rows = (row for stroke in strokes for row in [*((x, y, 1) for x, y in stroke), (0, 0, 0)])
    lines = (
        f"{5 * index},{x},{y},{is_down * (1 + index % 4096)}\n" for index, (x, y, is_down) in enumerate(rows)
    )
    return f"t,x,y,pressure\n{''.join(lines)}".encode()


def format_parquet(strokes: Strokes) -> bytes:
    pyarrow.parquet.write_table(pyarrow.csv.read_csv(io.BytesIO(format_csv(strokes))), stream := io.BytesIO())
    return stream.getvalue()


FORMS: dict[str, Callable[[Strokes], bytes]] = {
    "Xournal++": format_xournal,
    "Xournal++, 10% erasers": partial(format_xournal, has_erasers=True),
    "Excalidraw": format_excalidraw,
    "gesture XML": format_gesture,
    "wrapped InkML": format_wrapped_inkml,
    "CSV with pressure": format_csv,
    "Parquet with pressure": format_parquet,
}


def measure_reading(path: Path, content: bytes) -> float:
    """Return the fastest of three readings, which leaves out imports and compilation."""
    path.write_bytes(content)
    durations = []
    for _ in range(3):
        start = time.process_time()
        read_sketches(path)
        durations.append(time.process_time() - start)
    return min(durations)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--stroke-count", type=int, default=1000, help="strokes of the smaller page")
    small_count = parser.parse_args().stroke_count
    pages = [generate_strokes(count) for count in (small_count, GROWTH_FACTOR * small_count)]
    print(f"| Form | {len(pages[0]):,} strokes, s | {len(pages[1]):,} strokes, s | Ratio per stroke |")
    print("|---|---|---|---|")
    with tempfile.TemporaryDirectory() as directory:
        for name, format_page in FORMS.items():
            small, large = (measure_reading(Path(directory, "page"), format_page(page)) for page in pages)
            print(f"| {name} | {small:.3f} | {large:.3f} | {large / small / GROWTH_FACTOR:.2f} |")


if __name__ == "__main__":
    main()
