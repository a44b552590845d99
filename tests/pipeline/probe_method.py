"""A nearest-centroid classifier that the pipeline tests install in a copy of the project."""

import numpy as np
from pydantic import Field
from sketchrec.classifiers.probe_features import ProbeFeatures

from sketchrec.columns import decode_matrix
from sketchrec.step import ClassifierStep, Method


class Centroids(ClassifierStep):
    name = "centroids"
    inputs = ("extents",)
    sign: int = Field(1, description="-1 predicts the farthest centroid.")

    def fit(self, batch):
        labels, features = batch.get_labels(), decode_matrix(batch.tables["extents"]["features"])
        classes = np.unique(labels)
        centroids = np.array([features[labels == label].mean(axis=0) for label in classes])
        return {"classes": classes, "centroids": centroids + batch.create_generator().normal(0, 0.1, 2)}

    def predict_proba(self, batch):
        features = decode_matrix(batch.tables["extents"]["features"])
        distances = np.linalg.norm(features[:, None] - batch.states[self.name]["centroids"], axis=2)
        weights = (1 + distances) ** -self.sign
        return weights / weights.sum(axis=1, keepdims=True)


METHOD = Method("classification", (ProbeFeatures, Centroids))
