"""Checks of the labels and writers that a method is trained or evaluated on."""

import difflib
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable

import pyarrow as pa

from schemas.manifest import Manifest
from sketchrec.io.delimited_text import normalize_text
from sketchrec.learning.grouped_split import normalize_writer

# "Wier" and "Wire" have this similarity.
MIN_SIMILARITY = 0.75
SHOWN_NAME_COUNT = 5


def find_unmatched_names(
    manifest: Manifest, source_labels: Collection[str]
) -> list[tuple[str, str, str | None]]:
    """Return (manifest key, name, near spelling) for each name that matches none of `source_labels`."""
    label_map = {normalize_text(name): normalize_text(label) for name, label in manifest.label_map.items()}
    background = set(map(normalize_text, manifest.background_labels))
    labels = {*source_labels, *(label_map.get(label, label) for label in source_labels)}
    foreground = {label for label in labels if not {label, label_map.get(label)} & background}
    unmatched = []
    for key, names, candidates in (
        (
            "label_map",
            label_map.keys() - set(source_labels),
            set(source_labels) - {*label_map, *label_map.values()},
        ),
        ("background_labels", background - labels, foreground),
    ):
        spellings = {label.casefold(): label for label in sorted(candidates)}
        for name in sorted(names):
            matches = difflib.get_close_matches(name.casefold(), spellings, 1, MIN_SIMILARITY)
            unmatched.append((key, name, spellings[matches[0]] if matches else None))
    return unmatched


def describe_misspelling(manifest: Manifest, source_labels: Collection[str]) -> str | None:
    """Return the error for the first name in `manifest` that nearly matches one of `source_labels`."""
    for key, name, spelling in find_unmatched_names(manifest, source_labels):
        if spelling:
            return (
                f"the manifest's {key} names {name!r}, which no ink has; did you mean {spelling!r}? "
                "Correct the name or remove it"
            )
    return None


def list_corpus_notes(
    manifest: Manifest, source_labels: Collection[str], sketches: pa.Table, symbols: pa.Table
) -> list[str]:
    """Name the doubtful labels and writers. The tables have the schemas `SKETCHES` and `SYMBOLS`."""
    labelled = sketches.filter(sketches["is_labelled"])
    writers = labelled["writer_id"]
    unmatched = find_unmatched_names(manifest, source_labels)
    duplicates = labelled.filter(labelled["duplicate_of"].is_valid()).to_pylist()
    names_by_title = {
        "Names in the manifest that match no label": [f"{name!r} in {key}" for key, name, _ in unmatched],
        "Labels that differ only in case, kept as separate classes": list_variants(
            symbols["label"].unique().to_pylist(), str.casefold
        ),
        "Writers that differ only in case, treated as one": list_variants(
            writers.drop_null().unique().to_pylist(), normalize_writer
        ),
        "Symbols that are labelled twice": list_duplicate_symbols(symbols),
        "Duplicate sketches": [f"{row['sketch_id']} = {row['duplicate_of']}" for row in duplicates],
        "Sketches without a writer": labelled["sketch_id"].filter(writers.is_null()).to_pylist(),
        "Sketches with unreviewed predictions as labels, used for training only": labelled["sketch_id"]
        .filter(labelled["is_unreviewed"])
        .to_pylist(),
    }
    return [
        f"{title} ({len(names):,}): {', '.join(names[:SHOWN_NAME_COUNT])}"
        + ", ..." * (len(names) > SHOWN_NAME_COUNT)
        for title, names in names_by_title.items()
        if names
    ]


def list_variants(names: Iterable[str], normalize_name: Callable[[str], str]) -> list[str]:
    groups = defaultdict(list)
    for name in sorted(names):
        groups[normalize_name(name)].append(repr(name))
    return [" and ".join(group) for group in groups.values() if len(group) > 1]


def list_duplicate_symbols(symbols: pa.Table) -> list[str]:
    """Name the symbols that repeat the label and the spans of an earlier symbol of their sketch."""
    keys = ["sketch_id", "label", "x_min", "y_min", "x_max", "y_max"]
    groups = symbols.select(keys).append_column("row", pa.array(range(len(symbols)), pa.int64()))
    groups = groups.group_by(keys, use_threads=False).aggregate([("row", "list")])
    names = []
    for rows in (rows for rows in groups["row_list"].to_pylist() if len(rows) > 1):
        items = symbols.take(rows).to_pylist()
        if len({repr(item["spans"]) for item in items}) < len(items):
            names.append(f"{items[0]['label']!r} in {items[0]['sketch_id']}")
    return names
