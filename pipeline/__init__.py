"""Entry points: the Luigi tasks that users name, and the `sketchrec` command."""

import sys
from importlib import import_module

lazy from pipeline.entry_tasks import FullEvaluation, IngestCorpus, RecognizeCorpus, TrainModel
lazy from pipeline.sweep import ParameterSweep

__all__ = ["FullEvaluation", "IngestCorpus", "ParameterSweep", "RecognizeCorpus", "TrainModel"]

# `luigi --module pipeline` needs the tasks registered now. The `sketchrec` command must not pay for that.
if "luigi" in sys.modules:
    import_module("pipeline.stage_commands")
    import_module("pipeline.sweep")
