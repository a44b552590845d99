"""The `bullseye` method: the isolated-symbol classifier of Oltmans (2007)."""

from sketchrec.classifiers.bullseye.encoding import SymbolCodebook
from sketchrec.classifiers.bullseye.extraction import BullseyeExtraction
from sketchrec.learning.svm import SvmClassifier
from sketchrec.step import Method


class MatchVectorClassifier(SvmClassifier):
    """Classify match vectors with a one-against-one support vector machine."""

    name = "svm"
    fit_task_family = "TrainSvm"
    task_family = "ClassifyMatchVectors"
    inputs = ("codebook",)


METHOD = Method("classification", (BullseyeExtraction, SymbolCodebook, MatchVectorClassifier))
