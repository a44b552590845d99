"""Ink that is read again from a corpus, in any order and with the memory of one sketch."""

from collections.abc import Collection
from pathlib import Path
from typing import IO

import numpy as np

from schemas.manifest import Manifest
from sketchrec.io.ingestion import ingest_file, plan_files
from sketchrec.io.sources.resolution import resolve_manifest
from sketchrec.sketch import Sketch

# The manifest keys that select files or change their coordinates.
INK_KEYS = {"path", "git", "include", "y_axis"}


class SourceInk:
    """The unlabelled sketches of the files `source_paths`, buffered in the temporary file `stream`."""

    def __init__(
        self, manifest: Manifest, source_paths: Collection[str], cache_directory: Path, stream: IO[bytes]
    ) -> None:
        self.stream = stream
        self.offsets: dict[str, int] = {}
        manifest = Manifest.model_validate(manifest.model_dump(include=INK_KEYS))
        source = resolve_manifest(manifest, Path(manifest.path), cache_directory)
        jobs = (job for job in plan_files(source) if job.is_output_directory or job.path in source_paths)
        for sketch in (result for job in jobs for result in ingest_file(source.root, job)):
            if isinstance(sketch, Sketch):
                self.offsets[sketch.sketch_id] = stream.tell()
                times = np.empty(0) if sketch.times is None else sketch.times
                for array in (sketch.points, sketch.stroke_offsets, times):
                    np.save(stream, array)

    def load_sketch(self, sketch_id: str) -> Sketch | None:
        if sketch_id not in self.offsets:
            return None
        self.stream.seek(self.offsets[sketch_id])
        points, stroke_offsets, times = (np.load(self.stream) for _ in range(3))
        return Sketch(points, stroke_offsets, times if len(times) else None)
