"""The detection method `grouping`: split strokes, propose groups of segments, score them and select."""

from sketchrec.detectors.grouping.affinities import AffinityEstimation
from sketchrec.detectors.grouping.candidates import CandidateProposal
from sketchrec.detectors.grouping.neighbors import NeighborSearch
from sketchrec.detectors.grouping.review import Review
from sketchrec.detectors.grouping.scores import CandidateScoring
from sketchrec.detectors.grouping.segments import Segmentation
from sketchrec.detectors.grouping.selection import Selection
from sketchrec.detectors.grouping.shapes import ShapeClassification
from sketchrec.detectors.units import UnitEstimation
from sketchrec.step import Method

METHOD = Method(
    "detection",
    (
        UnitEstimation,
        Segmentation,
        NeighborSearch,
        AffinityEstimation,
        CandidateProposal,
        ShapeClassification,
        CandidateScoring,
        Selection,
        Review,
    ),
    candidate_step=CandidateScoring.name,
    review_step=Review.name,
)
