"""The `window` method: the sliding-window detector of Oltmans (2007), with box refinement."""

from sketchrec.detectors.windows.classification import WindowClassifier
from sketchrec.detectors.windows.clustering import WindowClustering
from sketchrec.detectors.windows.encoding import WindowCodebook
from sketchrec.detectors.windows.refinement import BoxRefinement
from sketchrec.detectors.windows.scanning import WindowScan
from sketchrec.detectors.windows.selection import DetectionSelection
from sketchrec.step import Method

METHOD = Method(
    "detection",
    (WindowScan, WindowCodebook, WindowClassifier, WindowClustering, BoxRefinement, DetectionSelection),
    candidate_step=WindowClassifier.name,
)
