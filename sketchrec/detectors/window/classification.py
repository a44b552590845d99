"""The `window_svm` step: classifies each window as a symbol class or as background."""

import numpy as np
import pyarrow as pa

from schemas.tables import BOX_COLUMNS
from sketchrec.columns import decode_matrix, encode_labels
from sketchrec.detectors.window.encoding import get_training_labels
from sketchrec.detectors.window.generated import generate_batch
from sketchrec.learning.svm import SVM_LAYOUT, SvmParameters, compute_probabilities, fit_svm
from sketchrec.step import Batch, FittedStep, State


class WindowClassifier(SvmParameters, FittedStep):
    """Classify the match vectors of windows with a one-against-one support vector machine."""

    name = "window_svm"
    fit_task_family = "TrainWindowSvm"
    task_family = "ClassifyWindows"
    inputs = ("units", "windows", "window_codebook")
    state_layout = SVM_LAYOUT

    def fit(self, batch: Batch) -> State:
        batches = batch, generate_batch(batch, self.name)
        features = np.concatenate(
            [decode_matrix(part.tables["window_codebook"]["features"]) for part in batches]
        )
        labels = np.concatenate([get_training_labels(part.tables["windows"]) for part in batches])
        return fit_svm(features, labels, np.zeros(len(labels), bool), self, batch.create_generator(self.name))

    def transform(self, batch: Batch) -> pa.Table:
        state = batch.states[self.name]
        probabilities = compute_probabilities(
            state, decode_matrix(batch.tables["window_codebook"]["features"])
        )
        best = probabilities.argmax(axis=1)
        labels = encode_labels(state["classes"], np.where(state["classes"][best] == "", -1, best))
        windows = batch.tables["windows"].select(["sketch_index", *BOX_COLUMNS])
        return windows.append_column("label", labels).append_column(
            "score", pa.array(probabilities.max(axis=1))
        )
