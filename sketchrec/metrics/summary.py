"""The plain-text summary of `metrics.json`. This module imports no numeric library."""

from typing import Any

from sketchrec.utils.text_table import escape_line

# Column headings by method kind and metric. The first metric of each kind is shown with its interval.
HEADLINE_METRICS = {
    "classification": {
        "accuracy": "Accuracy",
        "balanced_accuracy": "Balanced",
        "top_2_accuracy": "Top-2",
        "top_3_accuracy": "Top-3",
    },
    "detection": {
        "f1": "F1",
        "precision": "Precision",
        "recall": "Recall",
        "average_precision": "AP",
        "exact_f1": "Exact F1",
        "stroke_accuracy": "Strokes",
        "diagram_accuracy": "Diagrams",
    },
}
SEEN_TITLES = {
    "writers": "new sketches of writers seen in training",
    "sketches": "sketches seen in training, which do not measure accuracy",
}
SHOWN_CLASS_COUNT = 20


def format_summary(metrics: dict[str, Any]) -> str:
    """Return the corpus, the protocol and one table row per method, without a trailing newline."""
    counts, bootstrap = metrics["counts"], metrics["bootstrap"]
    if not counts["sketches"]:
        notes = list_exclusions(metrics)
        cause = "nothing to score but the following" if notes else "no labelled sketch to evaluate"
        return "\n".join([f"{metrics['corpus']}: {cause}", *notes])
    totals = (
        ("sketches", "sketch"),
        ("symbols", "symbol"),
        ("writers", "writer"),
        ("rejections", "rejection"),
    )
    sizes = ", ".join(
        f"{counts[plural]:,} {singular if counts[plural] == 1 else plural}" for plural, singular in totals
    )
    lines = [f"Evaluated on {metrics['corpus']}: {sizes}", f"Protocol: {metrics['protocol']}"]
    if metrics["is_synthetic"]:
        lines.append("SYNTHETIC corpus: these scores do not measure accuracy on real ink.")
    if not metrics["is_writer_independent"]:
        lines.append("Not writer-independent: a writer may occur in both training and test data.")
    for kind, headings in HEADLINE_METRICS.items():
        if metrics[kind]:
            title = kind.capitalize() + (" (synthetic)" if metrics["is_synthetic"] else "")
            first_heading, *other_headings = headings.values()
            rows = [[title, first_heading, f"{bootstrap['level']:.0%} interval", *other_headings]]
            rows += [format_row(method, scores, list(headings)) for method, scores in metrics[kind].items()]
            lines += ["", *align_columns(rows)]
    if bootstrap["unit_count"] > 1:
        units = "writers" if bootstrap["unit"] == "writer" else "sketches"
        text = f"{bootstrap['unit_count']:,} {units}"
        if units == "writers" and (other_count := bootstrap["unit_count"] - counts["writers"]):
            text = f"{counts['writers']:,} writers and {other_count:,} sketches without a writer"
        lines += ["", f"Intervals: bootstrap over {text}."]
    return "\n".join([*lines, *list_exclusions(metrics)])


def list_exclusions(metrics: dict[str, Any]) -> list[str]:
    """Describe the labelled sketches and symbols that the headline scores leave out."""
    lines = []
    for name, group in metrics["seen"].items():
        scores = ", ".join(
            f"{method} {heading} {values[metric]:.3f}"
            for kind, headings in HEADLINE_METRICS.items()
            for metric, heading in list(headings.items())[:1]
            for method, values in group[kind].items()
        )
        lines.append(f"Scored apart, {SEEN_TITLES[name]} ({group['counts']['sketches']:,}): {scores}")
    if count := metrics["unreviewed_sketch_count"]:
        lines.append(
            f"Not scored, sketches whose labels are unreviewed predictions ({count:,}). After correcting "
            "them, set reviewed = true in a manifest."
        )
    if unknown := metrics["unknown_classes"]:
        names = [f"{label!r} ({count:,})" for label, count in list(unknown.items())[:SHOWN_CLASS_COUNT]]
        suffix = ", ..." if len(unknown) > len(names) else ""
        lines.append(f"Not scored, symbols of classes that the model lacks: {', '.join(names)}{suffix}")
    return list(map(escape_line, lines))


def format_row(method: str, scores: dict[str, Any], names: list[str]) -> list[str]:
    interval = scores["intervals"][names[0]]
    values = [f"{scores[name]:.3f}" for name in names]
    return [method, values[0], f"{interval[0]:.3f}-{interval[1]:.3f}" if interval else "n/a", *values[1:]]


def align_columns(rows: list[list[str]]) -> list[str]:
    """Align the first column to the left and the others to the right."""
    first_width, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return [
        "  ".join([row[0].ljust(first_width), *map(str.rjust, row[1:], widths, strict=True)]) for row in rows
    ]
