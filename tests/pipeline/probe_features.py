"""The first step of a quick classifier that the pipeline tests install in a copy of the project.

It raises on ink that starts at x = 666, and sleeps for PROBE_DELAY_SECONDS in each batch. With
PROBE_CRASH set, ink that starts at x = 667 kills the process, and ink at x = 668 allocates 400 MB.
"""

import os
import signal
import time

import numpy as np
import pyarrow as pa
from pydantic import Field

from sketchrec.columns import encode_matrix
from sketchrec.step import Step


class ProbeFeatures(Step):
    name = "extents"
    exponent: float = Field(1.0, gt=0, description="Exponent of the width and the height.")

    def transform(self, batch):
        time.sleep(float(os.environ.get("PROBE_DELAY_SECONDS", 0)))
        boxes = np.array([symbol.box for sketch in batch.sketches for symbol in sketch.symbols]).reshape(
            -1, 4
        )
        if any(len(sketch.points) and sketch.points[0, 0] == 666 for sketch in batch.sketches):
            raise ZeroDivisionError("marked sketch")
        starts = {sketch.points[0, 0] for sketch in batch.sketches if len(sketch.points)}
        if os.environ.get("PROBE_CRASH") and 667 in starts:
            os.kill(os.getpid(), signal.SIGKILL)
        if os.environ.get("PROBE_CRASH") and 668 in starts:
            _allocation = np.ones(50_000_000)
            time.sleep(5)
        features = (boxes[:, 2:] - boxes[:, :2]) ** self.exponent
        return pa.table({**batch.get_symbol_columns(), "features": encode_matrix(features)})
