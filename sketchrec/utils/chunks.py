"""Division of rows into chunks, to bound the size of intermediate arrays."""

from collections.abc import Iterator


def iterate_chunks(row_count: int, chunk_size: int) -> Iterator[slice]:
    """Yield consecutive slices. Zero rows yield one empty slice, so that results can be concatenated."""
    for start in range(0, max(row_count, 1), chunk_size):
        yield slice(start, min(start + chunk_size, row_count))
