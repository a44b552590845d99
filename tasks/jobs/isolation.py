"""Computation of one shard of per-sketch rows, in which a sketch that raises fails alone."""

from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa

from tasks.storage.artifact import write_table
from tasks.storage.shards import ROWS_NAME, ShardWriter
from tasks.storage.step_rows import replace_index_with_digest

EMPTY_ROWS = pa.table({"digest": pa.array([], pa.string())})

type Transform = Callable[[Sequence[int]], pa.Table]


def write_rows(
    shard: ShardWriter,
    stage: str,
    digests: Sequence[str],
    failures: Sequence[str | None],
    transform: Transform,
) -> None:
    """Store the rows of `transform(indices)` for all sketches but those with an upstream failure."""
    tables = []
    pending = [[index for index, failure in enumerate(failures) if not failure]]
    while pending and (indices := pending.pop()):
        try:
            table = transform(indices)
        except OSError, ImportError:
            raise
        except Exception as error:
            if len(indices) > 1:
                pending += [indices[len(indices) // 2 :], indices[: len(indices) // 2]]
            else:
                reason = f"stage {stage} raised {type(error).__name__}: {error}"
                shard.add_item(digests[indices[0]], 0, reason, is_transient=isinstance(error, MemoryError))
            continue
        row_counts = np.bincount(table["sketch_index"].to_numpy(), minlength=len(indices))
        for index, row_count in zip(indices, row_counts.tolist(), strict=True):
            shard.add_item(digests[index], row_count)
        tables.append(replace_index_with_digest(table, [digests[index] for index in indices]))
    for digest, failure in zip(digests, failures, strict=True):
        if failure:
            shard.add_item(digest, 0, failure)
    write_table(pa.concat_tables(tables) if tables else EMPTY_ROWS, shard.directory / ROWS_NAME)


def write_transient_failure(shard: ShardWriter, digest: str, reason: str) -> None:
    """Store one sketch as failed for this invocation. The next may have more memory."""
    shard.add_item(digest, 0, reason, is_transient=True)
    write_table(EMPTY_ROWS, shard.directory / ROWS_NAME)
