"""The `window` method: the sliding-window detector of Oltmans (2007), with box refinement."""

from sketchrec.detectors.units import UnitEstimation
from sketchrec.detectors.window.classification import WindowClassifier
from sketchrec.detectors.window.clustering import WindowClustering
from sketchrec.detectors.window.context import ContextEstimation
from sketchrec.detectors.window.encoding import WindowCodebook
from sketchrec.detectors.window.refinement import BoxRefinement
from sketchrec.detectors.window.scanning import WindowScan
from sketchrec.detectors.window.selection import DetectionSelection
from sketchrec.step import Method

METHOD = Method(
    "detection",
    (
        UnitEstimation,
        WindowScan,
        WindowCodebook,
        WindowClassifier,
        WindowClustering,
        BoxRefinement,
        ContextEstimation,
        DetectionSelection,
    ),
    candidate_step=WindowClassifier.name,
)
