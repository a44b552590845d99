"""The plain-text summary of `metrics.json`. This module imports no numeric library."""

from typing import Any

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


def format_summary(metrics: dict[str, Any]) -> str:
    """Return the corpus, the protocol and one table row per method, without a trailing newline."""
    counts, bootstrap = metrics["counts"], metrics["bootstrap"]
    if not counts["sketches"]:
        return f"{metrics['corpus']}: no labelled sketch to evaluate"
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
        lines += ["", f"Intervals: bootstrap over {bootstrap['unit_count']:,} {units}."]
    return "\n".join(lines)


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
