"""The `zernike` method: the classifier of Hse and Newton (2004), the baseline of Oltmans (2007)."""

from sketchrec.classifiers.zernike_features import ZernikeFeatures
from sketchrec.learning.svm import SvmClassifier
from sketchrec.step import Method


class ZernikeClassifier(SvmClassifier):
    """Classify Zernike moment magnitudes with a one-against-one support vector machine."""

    name = "zernike_svm"
    fit_task_family = "TrainZernikeSvm"
    task_family = "ClassifyZernikeMoments"
    inputs = ("zernike",)


METHOD = Method("classification", (ZernikeFeatures, ZernikeClassifier))
