"""The stored form of folds."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from schemas.manifest import Manifest
from schemas.tables import FOLDS
from sketchrec.errors import InputError
from sketchrec.learning.folds import Fold, Splitter
from sketchrec.learning.label_checks import describe_misspelling, list_corpus_notes
from sketchrec.learning.training_record import TrainingRecord
from tasks.storage.artifact import Artifact, ArtifactRecord, write_table
from tasks.storage.catalog import Catalog
from tasks.storage.layout import FOLDS_NAME


def write_folds(
    artifact: Artifact,
    record: ArtifactRecord,
    catalog: Catalog,
    manifest: Manifest,
    seed: int,
    is_evaluation: bool,
) -> None:
    with artifact.create(record) as directory:
        source_labels = catalog.artifact.read_record()["source_labels"]
        if error := describe_misspelling(manifest, source_labels):
            raise InputError(error)
        symbols = catalog.artifact.read_table("symbols.parquet")
        record["notes"] = list_corpus_notes(manifest, source_labels, catalog.table, symbols)
        first_labels = symbols["label"].take(pc.index_in(catalog.table["sketch_id"], symbols["sketch_id"]))
        splitter = Splitter(catalog.table, first_labels.fill_null("").to_pylist(), manifest, seed)
        folds, protocol = (
            splitter.build_evaluation_folds()
            if is_evaluation
            else ([splitter.build_training_fold()], "Training")
        )
        is_independent = all(map(splitter.is_writer_independent, folds))
        record["is_writer_independent"] = is_independent
        record["protocol"] = f"{protocol}; {'' if is_independent else 'not '}writer-independent."
        tables = [encode_fold(index, fold, catalog) for index, fold in enumerate(folds)]
        write_table(pa.concat_tables(tables), directory / FOLDS_NAME)


def encode_fold(index: int, fold: Fold, catalog: Catalog) -> pa.Table:
    roles = [*np.where(fold.is_calibration, "calibration", "fit").tolist(), *["test"] * len(fold.test)]
    sketch_ids = catalog.table["sketch_id"].take(np.concatenate([fold.training, fold.test]))
    return pa.table([np.full(len(roles), index), sketch_ids, roles], schema=FOLDS)


def load_folds(artifact: Artifact, catalog: Catalog) -> list[Fold]:
    """Return the folds, with training sketches in digest order, which does not depend on file names."""
    table = artifact.read_table(FOLDS_NAME)
    table = table.append_column("row", pc.index_in(table["sketch_id"], catalog.table["sketch_id"]))
    table = table.append_column("digest", catalog.table["digest"].take(table["row"]))
    folds = []
    for index in table["fold"].unique().to_pylist():
        rows = table.filter(pc.equal(table["fold"], index))
        is_test = pc.equal(rows["role"], "test")
        training = rows.filter(pc.invert(is_test)).sort_by("digest")
        is_calibration = pc.equal(training["role"], "calibration").to_numpy()
        folds.append(Fold(training["row"].to_numpy(), is_calibration, rows["row"].filter(is_test).to_numpy()))
    return folds


def build_training_record(catalog: Catalog, rows: np.ndarray, manifest: Manifest) -> TrainingRecord:
    sketches = catalog.table.take(rows)
    background = catalog.artifact.read_table("background.parquet", ["sketch_id", "label"])
    labels = background["label"].filter(pc.is_in(background["sketch_id"], sketches["sketch_id"])).unique()
    return TrainingRecord.from_columns(
        sketches["ink_digest"].to_pylist(), sketches["writer_id"].to_pylist(), labels.to_pylist(), [manifest]
    )
