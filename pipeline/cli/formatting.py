"""Plain-text views of the audit results."""

from collections import defaultdict
from datetime import datetime
from typing import Any

from sketchrec.utils.text_table import format_columns

SHOWN_ITEM_COUNT = 10
MAX_CELL_LENGTH = 48


def format_size(byte_count: float) -> str:
    for unit in ("B", "kB", "MB"):
        if byte_count < 1000:
            return f"{byte_count:.{0 if unit == 'B' else 1}f} {unit}"
        byte_count /= 1000
    return f"{byte_count:.1f} GB"


def format_age(seconds: float) -> str:
    unit, length = next(
        (pair for pair in (("d", 86400), ("h", 3600), ("min", 60)) if seconds >= pair[1]), ("s", 1)
    )
    return f"{seconds // length:.0f} {unit}"


def format_value(value: Any) -> str:
    match value:
        case None:
            return "-"
        case float():
            return f"{value:.5g}"
        case list():
            return f"[{', '.join(map(format_value, value))}]"
        case dict():
            return f"{{{', '.join(f'{key}: {format_value(item)}' for key, item in value.items())}}}"
    return str(value) if str(value).isprintable() else repr(value)


def format_cell(value: Any) -> str:
    text = format_value(value)
    return (
        text
        if len(text) <= MAX_CELL_LENGTH or isinstance(value, str)
        else f"{text[: MAX_CELL_LENGTH - 3]}..."
    )


def format_records(records: list[dict[str, Any]]) -> str:
    names = list(dict.fromkeys(name for record in records for name in record))
    rows = [[format_cell(record.get(name)) for name in names] for record in records]
    return format_columns([names, *rows], len(names)) if records else ""


def format_list(items: list[Any], total_count: int | None = None) -> str:
    lines = list(map(format_value, items[:SHOWN_ITEM_COUNT]))
    remaining_count = (len(items) if total_count is None else total_count) - len(lines)
    return "\n".join([*lines, *([f"and {remaining_count:,} more"] if remaining_count else [])])


def format_sections(sections: dict[str, str]) -> str:
    """Indent each non-empty section below its title."""
    return "\n\n".join(f"{title}\n  {text.replace('\n', '\n  ')}" for title, text in sections.items() if text)


def format_mapping(values: dict[str, Any]) -> str:
    return format_columns([[name, format_value(value)] for name, value in values.items()], 2)


def format_inventory(inventory: dict[str, Any]) -> str:
    def describe_entry(entry: dict[str, Any], *names: str) -> dict[str, Any]:
        measures = {"size": format_size(entry["size"]), "age": format_age(entry["age_seconds"])}
        return {name: entry[name] for name in names} | measures

    runs = [
        describe_entry(run, "run_id", "task", "corpus") | {"output": run["output_path"]}
        for run in inventory["runs"]
    ]
    artifacts = [
        describe_entry(artifact, "stage", "name")
        | ({"fault": artifact["fault"]} if artifact["fault"] else {})
        for artifact in inventory["artifacts"]
    ]
    return (
        format_sections({"Artifacts": format_records(artifacts), "Runs": format_records(runs)})
        or "No artifacts"
    )


def format_run(run: dict[str, Any]) -> str:
    facts = {
        key: run[key] for key in ("task", "corpus", "protocol", "seed", "output_path", "counts", "manifest")
    }
    sections = {
        f"Run {run['run_id']}": format_mapping(facts),
        "Parameters": format_mapping(run["parameters"]),
    }
    return format_sections(sections | {"Artifacts": "\n".join(run["artifacts"])})


def format_inspection(artifact: dict[str, Any]) -> str:
    facts = {key: artifact[key] for key in ("path", "seconds", "batch_count", "libraries")}
    facts["created"] = datetime.fromtimestamp(artifact["created"]).isoformat(" ", "seconds")
    names_by_stage = defaultdict(list)
    for entry in artifact["lineage"][1:]:
        names_by_stage[entry["name"].partition("/")[0]].append(
            entry["name"] + ("" if entry["is_present"] else " (deleted)")
        )
    lineage = [
        names[0] + (f" and {len(names) - 1} more" if names[1:] else "") for names in names_by_stage.values()
    ]
    sections = {
        f"Artifact {artifact['name']}": format_mapping(facts),
        "Parameters": format_mapping(artifact["parameters"]),
        "Other inputs of the key": format_mapping(artifact["inputs"]),
        "Lineage": "\n".join(lineage),
        "Source files": format_list([file["path"] for file in artifact["source_files"]]),
    }
    for name, table in artifact["tables"].items():
        is_partial = 0 < table["statistics_row_count"] < table["row_count"]
        note = f" (statistics of the first {table['statistics_row_count']:,})" if is_partial else ""
        parts = (format_records(table["columns"]), format_records(table["first_rows"]))
        sections[f"{name}: {table['row_count']:,} rows{note}"] = "\n\n".join(filter(None, parts))
    return format_sections(sections)


def format_difference(difference: dict[str, Any]) -> str:
    sections = {"Parameters": format_records(difference["parameters"])}
    for kind in ("files", "sketches"):
        sections |= {
            f"{kind.capitalize()} {change}": format_list(names) for change, names in difference[kind].items()
        }
    sections |= {
        "Code": format_list(difference["code"]),
        "Libraries": format_records(difference["libraries"]),
        "First diverging stage": difference["first_diverging_stage"]
        or "none: the runs use the same artifacts",
        "Later diverging stages": ", ".join(difference["diverging_stages"][1:]),
        "Metrics": format_records(
            [row for row in difference["metrics"] if row["change"] and "." not in row["metric"]]
        ),
    }
    for method, symbols in difference["symbols"].items():
        for change in ("fixed", "broken"):
            lines = [
                f"{row['sketch_id']} symbol {row['after']['symbol_id']} ({row['label']}): "
                + " -> ".join(format_outcome(row[side]) for side in ("before", "after"))
                for row in symbols[change]
            ]
            count = symbols[f"{change}_count"]
            sections[f"Symbols {change} by {method}: {count:,}"] = format_list(lines, count)
    return f"Run {difference['before']} -> run {difference['after']}\n\n{format_sections(sections)}"


def format_outcome(outcome: dict[str, Any]) -> str:
    return f"{outcome['predicted_label'] or 'nothing'} ({outcome['error_kind'] or 'correct'})"
