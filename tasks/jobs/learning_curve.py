"""One fold of a classifier's learning curve."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sketchrec.learning.few_examples import rank_examples, select_examples
from sketchrec.learning.folds import Fold
from sketchrec.model import Model
from tasks.storage.artifact import Artifact, ArtifactRecord, write_table
from tasks.storage.catalog import Catalog
from tasks.storage.layout import TRAINING_NAME
from tasks.storage.shards import ROWS_NAME
from tasks.storage.step_rows import replace_index_with_digest

# Over all folds. It bounds the cost on large corpora.
TEST_SYMBOL_COUNT = 2000


def evaluate_few_examples(
    artifact: Artifact,
    record: ArtifactRecord,
    ingestion: Artifact,
    fold: Fold,
    fold_count: int,
    model: Model,
    example_counts: Sequence[int],
) -> None:
    with artifact.create(record) as directory:
        catalog = Catalog(ingestion)
        symbols = ingestion.read_table("symbols.parquet", ["sketch_id", "symbol_id", "label"])
        training_ids = catalog.table["sketch_id"].take(fold.training)
        symbols = symbols.append_column("index", pc.index_in(symbols["sketch_id"], training_ids))
        symbols = symbols.drop_null().sort_by("index")
        generator = np.random.default_rng([model.seed, int(catalog.digests[fold.training[0]], 16)])
        ranks = rank_examples(symbols["label"].to_pylist(), generator)
        symbols, ranks = symbols.filter(ranks < max(example_counts)), ranks[ranks < max(example_counts)]
        training_indices, sketch_indices = np.unique(symbols["index"].to_numpy(), return_inverse=True)
        training_rows = fold.training[training_indices]
        training = catalog.load_sketches(training_rows)
        examples = np.column_stack([sketch_indices, symbols["symbol_id"].to_numpy()])

        test_rows = np.array(list({catalog.digests[row]: row for row in fold.test}.values()), dtype=int)
        test_rows = test_rows[np.argsort([catalog.digests[row] for row in test_rows])]
        symbol_counts = catalog.table["symbol_count"].to_numpy()[test_rows]
        test_rows = test_rows[np.cumsum(symbol_counts) - symbol_counts < TEST_SYMBOL_COUNT / fold_count]
        test = catalog.load_sketches(test_rows)

        tables = []
        for example_count in example_counts:
            fitted = model.fit_steps(select_examples(training, examples[ranks < example_count].tolist()))
            table = replace_index_with_digest(
                fitted.compute_predictions(test), [catalog.digests[row] for row in test_rows]
            )
            tables.append(
                table.append_column("example_count", [np.full(len(table), example_count, np.int32)])
            )
        write_table(pa.concat_tables(tables), directory / ROWS_NAME)
        write_table(
            catalog.table.select(["ink_digest", "writer_id"]).take(training_rows), directory / TRAINING_NAME
        )
