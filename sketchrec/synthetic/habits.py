"""Changes in how a page was drawn or recorded, which keep its labels. Lengths are in length units."""

from itertools import pairwise

import numpy as np

from sketchrec.synthetic.page import Page, PageStroke
from sketchrec.synthetic.pen import sample_count, sample_offsets, sample_option, warp_points


def lift_pen(page: Page, generator: np.random.Generator, probability: float) -> None:
    """Draw strokes in up to four parts, which meet imprecisely. Most parts end at a corner."""
    strokes = []
    for stroke in page.strokes:
        count, size = len(stroke.points), np.abs(stroke.points - stroke.points.mean()).max()
        if count < 12 or size < 0.12 or generator.random() >= probability:
            strokes.append(stroke)
            continue
        positions = np.append(0, np.cumsum(np.abs(np.diff(stroke.points))))
        before, after = (
            np.interp(positions + shift, positions, stroke.points) for shift in (-size / 4, size / 4)
        )
        weights = np.angle((after - stroke.points) * (stroke.points - before).conj()) ** 4 + 0.02
        weights *= np.gradient(positions) * (np.minimum(positions, positions[-1] - positions) > size / 2)
        weights[[0, -1]] = 0
        cuts = []
        for _ in range(sample_count(generator, 1, 3)):
            if weights.any():
                cuts.append(generator.choice(count, p=weights / weights.sum()))
                weights[np.abs(positions - positions[cuts[-1]]) < size / 2] = 0
        for start, stop in pairwise([0, *sorted(cuts), count - 1]):
            points, items = stroke.select_points(slice(start, stop + 1))
            ends = sample_offsets(generator, 0.035 * min(size, 0.7), 2)
            part = PageStroke(points + np.linspace(ends[0], ends[1], len(points)), items)
            strokes.append(part.select_points(slice(None, None, sample_option(generator, [-1, 1]))))
    page.strokes = strokes


def keep_pen_down(
    page: Page, generator: np.random.Generator, probability: float, crosses_items: bool
) -> None:
    """Join consecutive strokes whose ends nearly meet: those of one item or, with `crosses_items`, any."""
    strokes = page.strokes[:1]
    for stroke in page.strokes[1:]:
        pairs = [
            (
                strokes[-1].select_points(slice(None, None, first)),
                stroke.select_points(slice(None, None, second)),
            )
            for first in (1, -1)
            for second in (1, -1)
        ]
        head, tail = min(pairs, key=lambda pair: abs(pair[0].points[-1] - pair[1].points[0]))
        is_near = abs(head.points[-1] - tail.points[0]) < 0.12
        if (
            is_near
            and (crosses_items or head.items[-1] == tail.items[0])
            and generator.random() < probability
        ):
            strokes[-1] = PageStroke(np.append(head.points, tail.points), np.append(head.items, tail.items))
        else:
            strokes.append(stroke)
    page.strokes = strokes


def retrace_strokes(page: Page, generator: np.random.Generator, probability: float, deviation: float) -> None:
    """Draw strokes again, whole or in part, at once or at the end."""
    strokes: list[PageStroke] = []
    delayed: list[PageStroke] = []
    delay_probability = sample_option(generator, [0.2, 1])
    for stroke in page.strokes:
        strokes.append(stroke)
        if generator.random() < probability:
            count, radius = len(stroke.points), np.abs(stroke.points - stroke.points.mean()).max()
            start, stop = 0, count
            # A whole second loop would make another symbol, such as a double circle.
            if generator.random() < 0.4 or abs(stroke.points[-1] - stroke.points[0]) < radius:
                start = sample_count(generator, 0, count - 1)
                stop = start + sample_count(generator, 0, count * 2 // 5)
            points, items = stroke.select_points(
                np.arange(start, min(stop + 1, count))[:: sample_option(generator, [-1, 1])]
            )
            copy = PageStroke(
                warp_points(points, generator, deviation / 2, 1.5) + sample_offsets(generator, deviation),
                items,
            )
            (delayed if generator.random() < delay_probability else strokes).append(copy)
    page.strokes = strokes + delayed


def add_noise(page: Page, generator: np.random.Generator, deviation: float, rate: int = 1) -> None:
    """Sample `rate` times as often, and displace each point."""
    for index, (points, items) in enumerate(page.strokes):
        times = np.arange(rate * (len(points) - 1) + 1) / rate
        points = np.interp(times, np.arange(len(points)), points) + sample_offsets(
            generator, deviation, len(times)
        )
        page.strokes[index] = PageStroke(points, items[times.round().astype(int)])


def cut_pieces(page: Page, point_count: int, shares_ends: bool) -> None:
    """Cut every stroke into pieces of `point_count` points, as some exporters do."""
    page.strokes = [
        stroke.select_points(slice(start, start + point_count))
        for stroke in page.strokes
        for start in range(0, max(len(stroke.points) - shares_ends, 1), point_count - shares_ends)
    ]


def smooth_page(page: Page, pass_count: int) -> None:
    """Average neighboring points, as many pen apps do."""
    for index, (points, items) in enumerate(page.strokes):
        for _ in range(pass_count):
            points = np.concatenate(
                [points[:1], (points[:-2] + 2 * points[1:-1] + points[2:]) / 4, points[1:][-1:]]
            )
        page.strokes[index] = PageStroke(points, items)
