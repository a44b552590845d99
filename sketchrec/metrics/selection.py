"""Which of a run's labelled sketches and symbols are scored, and which are reported apart."""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from sketchrec.columns import find_indices
from sketchrec.io.result_tables import read_columns, read_test_sketches
from sketchrec.model import Model
from sketchrec.run import Run


class Selection(NamedTuple):
    """Rows of `sketches.parquet`, and the facts that `metrics.json` states about them.

    `headline` gives the main scores, and each of `seen` is scored apart. Symbols with one of the
    `ignored_labels` count as background.
    """

    headline: pa.Table
    seen: dict[str, pa.Table]
    ignored_labels: list[str]
    description: dict[str, Any]


def select_scored(run: Run, model: Model | None) -> Selection:
    """`model` is the one that a recognition run applied."""
    sketches = read_test_sketches(run.directory, ["writer_id", "is_labelled", "is_unreviewed", "ink_digest"])
    sketches = sketches.filter(sketches["is_labelled"])
    is_unreviewed = sketches["is_unreviewed"].fill_null(False).to_numpy()
    sketches = sketches.filter(~is_unreviewed)
    description: dict[str, Any] = {"unreviewed_sketch_count": int(is_unreviewed.sum()), "unknown_classes": {}}
    if model is None:
        return Selection(sketches, {}, [], description)

    symbols = read_columns(run.directory / "symbols.parquet", ["sketch_id", "label"])
    symbols = symbols.filter(find_indices(symbols["sketch_id"], sketches["sketch_id"].combine_chunks()) >= 0)
    is_known = find_indices(symbols["label"], model.classes) >= 0
    ignored = Counter(symbols["label"].filter(~is_known).to_pylist())
    background = model.training.background_labels if model.training else ()
    description["unknown_classes"] = {
        label: ignored[label] for label in sorted(ignored) if label not in background
    }
    has_known = find_indices(sketches["sketch_id"], symbols["sketch_id"].filter(is_known).unique()) >= 0

    def select_group(is_member: np.ndarray) -> pa.Table:
        """A group without a symbol of the model's classes has no score."""
        return sketches.filter(is_member & (is_member & has_known).any())

    if model.training is None:
        return Selection(select_group(np.ones(len(sketches), bool)), {}, list(ignored), description)
    is_seen = model.training.flag_seen_sketches(sketches["ink_digest"].to_pylist())
    has_seen_writer = model.training.flag_seen_writers(sketches["writer_id"].to_pylist())
    headline = select_group(~is_seen & ~has_seen_writer)
    seen = {"writers": select_group(~is_seen & has_seen_writer), "sketches": select_group(is_seen)}
    description["is_writer_independent"] = bool(
        len(headline) and not headline["writer_id"].null_count and not model.training.has_unknown_writers
    )
    if not len(headline) and len(seen["writers"]):
        headline = seen.pop("writers")
        description["protocol"] = (
            "Recognition with a model file, scored on new sketches of its training writers."
        )
    return Selection(
        headline, {name: rows for name, rows in seen.items() if len(rows)}, list(ignored), description
    )
