import json

import pytest

from tests.pipeline.workspace import write_symbol

EVALUATE = ("FullEvaluation", "--corpus", "ink.toml", "--output-directory", "out")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("IngestCorpus",), "requires the 'corpus' parameter"),
        ((*EVALUATE, "--corpus=ink"), "--corpus is given twice, as 'ink.toml' and 'ink'"),
        (("FullEvaluation", "--corpus", "absent"), "'absent' does not exist"),
        ((*EVALUATE, "--methods", "probe,magic"), "unknown method 'magic'"),
        ((*EVALUATE, "--extents-exponent", "0"), "extents.exponent = '0'"),
        (("RecognizeCorpus", "--corpus", "ink", "--model-path", "ink.toml"), "ink.toml is damaged or is not"),
        (("TrainModel", "--corpus", "ink", "--model-path", "ink.toml"), "ink.toml exists and is not"),
    ],
)
def test_invalid_argument(workspace, arguments, message):
    output = workspace.run_task(*arguments, is_successful=False)
    assert message in output and "Traceback" not in output


def test_misspelled_configuration_option(workspace):
    (workspace.directory / "luigi.cfg").write_text("[extents]\nexponnent = 2\n")
    assert "extents.exponnent" in workspace.run_task(*EVALUATE, is_successful=False)


def test_corpus_that_cannot_be_evaluated(workspace):
    workspace.write_corpus("bare", is_labelled=False)
    assert "it has no labels" in workspace.run_task("FullEvaluation", "--corpus", "bare", is_successful=False)
    workspace.write_corpus(manifest_text="include = '**/wide*'")
    assert "only one class, 'wide'" in workspace.run_task(*EVALUATE, is_successful=False)


def test_rejections_below_and_above_the_limit(workspace):
    (workspace.directory / "ink" / "writer0" / "broken.ndjson").write_text('{"drawing": [[[0, 1], [0\n')
    (workspace.directory / "ink" / "writer0" / "README").write_text("Notes on this corpus.\n")
    output = workspace.run_task(*EVALUATE, is_successful=False)
    assert "1 of 19 sketches" in output and "rejected writer0/broken.ndjson" in output
    assert not (workspace.directory / "out").exists()

    write_symbol(workspace.directory / "ink" / "writer1" / "marked.ndjson", "wide", seed=0, x=666)
    output = workspace.run_task(*EVALUATE, "--max-rejected-share", "0.2")
    assert "1 skipped files" in output and "2 rejections" in output
    results = workspace.read_results("out")
    rejected_paths = [row["source_path"] for row in results["rejections.parquet"]]
    assert rejected_paths == ["writer0/broken.ndjson", "writer1/marked.ndjson"]
    assert json.loads(results["metrics.json"])["classification"]["probe"]["accuracy"] == pytest.approx(
        18 / 19
    )
