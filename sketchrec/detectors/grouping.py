"""The detection method `grouping`: split strokes, propose groups of segments, score them and select."""

from sketchrec.detectors.groups.affinities import AffinityEstimation
from sketchrec.detectors.groups.candidates import CandidateProposal
from sketchrec.detectors.groups.neighbors import NeighborSearch
from sketchrec.detectors.groups.scores import CandidateScoring
from sketchrec.detectors.groups.segments import Segmentation
from sketchrec.detectors.groups.selection import Selection
from sketchrec.detectors.groups.shapes import ShapeClassification
from sketchrec.step import Method

METHOD = Method(
    "detection",
    (
        Segmentation,
        NeighborSearch,
        AffinityEstimation,
        CandidateProposal,
        ShapeClassification,
        CandidateScoring,
        Selection,
    ),
    candidate_step=CandidateScoring.name,
)
