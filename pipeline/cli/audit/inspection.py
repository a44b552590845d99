"""An artifact's parameters, lineage and tables as JSON-ready data."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from sketchrec.errors import InputError
from sketchrec.utils.array_table import decode_arrays
from tasks.runs.records import list_runs
from tasks.storage.artifact import RECORD_NAME, Artifact, open_table
from tasks.storage.layout import FILES_NAME, MODEL_NAME, STATE_NAME, TRAINING_NAME
from tasks.storage.shards import ROWS_NAME
from tasks.storage.step_rows import INDEX_NAME

MAX_STATISTICS_ROW_COUNT = 200_000
MAX_LIST_LENGTH = 6


def inspect_artifact(artifact: Artifact, row_count: int) -> dict[str, Any]:
    if error := artifact.find_error():
        raise InputError(f"artifact {artifact.name} is unusable: {error}")
    record = artifact.read_record()
    tables = {name: [artifact.path / name] for name in record["files"] if name.endswith(".parquet")}
    if INDEX_NAME in tables:
        tables = {ROWS_NAME: [shard.path / ROWS_NAME for shard in artifact.get_shards()]} | tables
    lineage = list(trace_lineage(artifact))
    ingestion = find_upstream(artifact, lineage, "ingest")
    sketches = ingestion.read_table("sketches.parquet", ["digest", "sketch_id"]) if ingestion else None
    return {
        **{key: record[key] for key in ("name", "stage", "parameters", "inputs", "code", "libraries")},
        **{key: record[key] for key in ("created", "seconds", "files")},
        "path": str(artifact.path),
        "batch_count": len(record.get("batches", ())),
        "lineage": lineage,
        "source_files": list_source_files(artifact, lineage),
        "tables": {name: describe_table(paths, row_count, sketches) for name, paths in tables.items()},
    }


def trace_lineage(artifact: Artifact) -> Iterator[dict[str, Any]]:
    """Yield the artifact and each upstream artifact once, breadth first. Pruning may have deleted some."""
    depths = {artifact.name: 0}
    pending = [artifact]
    for current in pending:
        is_present = (current.path / RECORD_NAME).is_file()
        upstream = current.read_record().get("upstream", []) if is_present else []
        yield {
            "name": current.name,
            "depth": depths[current.name],
            "upstream": upstream,
            "is_present": is_present,
        }
        for name in upstream:
            if name not in depths:
                depths[name] = depths[current.name] + 1
                pending.append(Artifact(artifact.root, name))


def find_upstream(artifact: Artifact, lineage: list[dict[str, Any]], stage: str) -> Artifact | None:
    """Return the `stage` artifact of the latest run that uses `artifact`, or else the one in its lineage.

    The lineage names the artifacts of the first computation, which pruning may have deleted since.
    """
    if not any(entry["name"].startswith(f"{stage}/") for entry in lineage):
        return None
    runs = (
        run.description for run in list_runs(artifact.root) if artifact.name in run.description["artifacts"]
    )
    names = [*(run["layout"][stage] for run in runs), *(entry["name"] for entry in lineage)]
    candidates = (Artifact(artifact.root, name) for name in names if name.startswith(f"{stage}/"))
    return next((candidate for candidate in candidates if not candidate.find_own_error()), None)


def list_source_files(artifact: Artifact, lineage: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Return the files that `artifact` was computed from: for a model or a fit, those it was trained on."""
    root, record = artifact.root, artifact.read_record()
    sources, ingestion = (find_upstream(artifact, lineage, stage) for stage in ("sources", "ingest"))
    fits = [artifact] if TRAINING_NAME in record["files"] else []
    if record["stage"] == "model":
        layouts = (run.layout for run in list_runs(root) if run.description["task"] == "TrainModel")
        name = f"sources/{record['parameters'].get('corpus_key')}"
        if not (layout := next((layout for layout in layouts if layout["sources"] == name), None)):
            return []
        sources, ingestion = Artifact(root, name), Artifact(root, layout["ingest"])
        fits = [Artifact(root, fit_name) for fit_name in layout["fitted"][0]]
    if not sources or any(part.find_own_error() for part in (sources, ingestion, *fits) if part):
        return []
    files = sources.read_table(FILES_NAME, ["path", "size", "digest"])
    if ingestion and fits:
        sketches = ingestion.read_table("sketches.parquet", ["source_path", "ink_digest"])
        digests = pa.concat_tables(fit.read_table(TRAINING_NAME, ["ink_digest"]) for fit in fits)
        paths = sketches["source_path"].filter(pc.is_in(sketches["ink_digest"], digests["ink_digest"]))
        # The sketches of ingested tables keep the paths of their original files, which match none here.
        files = files.filter(pc.is_in(files["path"], paths)) or files
    return files.to_pylist()


def describe_table(paths: list[Path], row_count: int, sketches: pa.Table | None) -> dict[str, Any]:
    """Describe the rows of several Parquet files. Statistics cover the first `statistics_row_count` rows."""
    if paths[0].name in (STATE_NAME, MODEL_NAME):
        arrays = decode_arrays(open_table(paths[0]).read())
        rows = [
            {
                "name": name,
                "dtype": str(array.dtype),
                "shape": array.shape,
                "values": array.ravel()[: MAX_LIST_LENGTH + 1].tolist(),
            }
            for name, array in arrays.items()
        ]
        return {
            "row_count": len(rows),
            "statistics_row_count": 0,
            "columns": [],
            "first_rows": abbreviate(rows, len(rows)),
        }
    parts, total_count, schema = [], 0, open_table(paths[0]).schema_arrow
    for file in map(open_table, paths):
        if total_count < MAX_STATISTICS_ROW_COUNT and file.metadata.num_rows:
            batch_size = MAX_STATISTICS_ROW_COUNT - total_count
            parts.append(pa.Table.from_batches([next(file.iter_batches(batch_size))]))
        total_count += file.metadata.num_rows
    table = pa.concat_tables(parts or [schema.empty_table()])
    first_rows = table.slice(0, row_count)
    if sketches and table.column_names[0] == "digest":
        indices = pc.index_in(first_rows["digest"].cast(pa.string()), sketches["digest"])
        first_rows = first_rows.set_column(0, "sketch_id", sketches["sketch_id"].take(indices))
    return {
        "row_count": total_count,
        "statistics_row_count": len(table),
        "columns": [
            {"name": field.name, "type": str(field.type), **compute_statistics(table[field.name])}
            for field in table.schema
        ],
        "first_rows": abbreviate(first_rows.to_pylist(), row_count),
    }


def compute_statistics(column: pa.ChunkedArray) -> dict[str, Any]:
    """Summarize the numbers in a column, including those in nested lists, or count its distinct strings."""
    statistics = {"null_count": column.null_count}
    while pa.types.is_list(column.type) or pa.types.is_fixed_size_list(column.type):
        column = pc.list_flatten(column)
    if (
        pa.types.is_integer(column.type)
        or pa.types.is_floating(column.type)
        or pa.types.is_boolean(column.type)
    ):
        values = column.cast(pa.float64(), safe=False)
        return statistics | abbreviate(pc.min_max(values).as_py() | {"mean": pc.mean(values).as_py()})
    if pa.types.is_string(column.type) or pa.types.is_dictionary(column.type):
        return statistics | {"distinct_count": pc.count_distinct(column.cast(pa.string())).as_py()}
    return statistics


def abbreviate(value: Any, max_length: int = MAX_LIST_LENGTH) -> Any:
    """Shorten long lists, and replace what JSON cannot hold."""
    match value:
        case dict():
            return {key: abbreviate(item) for key, item in value.items()}
        case list() | tuple():
            return [*map(abbreviate, value[:max_length]), *(["..."] if len(value) > max_length else [])]
        case bytes():
            return repr(value)
        case float():
            return value if math.isfinite(value) else None
    return value
