"""Reading of Parquet files that may be damaged."""

from collections.abc import Iterator
from contextlib import contextmanager

lazy import pyarrow as pa

from sketchrec.io.readers.record import RecordError


@contextmanager
def convert_arrow_errors(name: str) -> Iterator[None]:
    """Turn Arrow's errors into `RecordError`. Arrow reports damaged pages as `OSError` without an errno."""
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        if isinstance(error, MemoryError) or getattr(error, "errno", None):
            raise
        raise RecordError(f"cannot read {name} as Parquet: {str(error).partition('\n')[0]}") from error
