"""The few-example protocol: a classifier is trained on a seeded sample of each class."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sketchrec.sketch import Sketch
from sketchrec.utils.ranks import rank_in_groups


def rank_examples(labels: Sequence[str], generator: np.random.Generator) -> np.ndarray:
    """Return each symbol's index in a random order of its class. Ranks below n form a sample of n."""
    return rank_in_groups(np.array(labels, str), generator.permutation(len(labels)).argsort())


def select_examples(sketches: Sequence[Sketch], examples: Sequence[tuple[int, int]]) -> list[Sketch]:
    """Reduce sketches to the symbols at the pairs (index into `sketches`, symbol_id)."""
    symbols = defaultdict(list)
    for index, symbol_id in sorted(examples):
        symbols[index].append(sketches[index].symbols[symbol_id])
    return [replace(sketches[index], symbols=tuple(symbols[index]), background=()) for index in symbols]
