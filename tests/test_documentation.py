"""Runs the `sh` and `python` blocks of the README and the docs, in one working directory."""

import json
import os
import re
import shutil
import subprocess
import sys

import pyarrow.parquet as pq
import pytest

from pipeline import parameter_reference, stage_reference
from sketchrec import Recognizer, load_corpus, load_model, registry, save_model
from sketchrec.io.sources.resolution import list_public_corpora
from sketchrec.synthetic.circuits import generate_sketches
from tests.pipeline.workspace import BIN_DIRECTORY, PROJECT_ROOT

PAGES = [PROJECT_ROOT / "README.md", *sorted((PROJECT_ROOT / "docs").rglob("*.md"))]
BLOCK_PATTERN = re.compile(r"^```(sh|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)
RESULTS = "results/synthetic/FullEvaluation"


def run_block(directory, language, code):
    command = ["bash", "-euc", code] if language == "sh" else [sys.executable, "-c", code]
    environment = os.environ | {"PATH": f"{BIN_DIRECTORY}{os.pathsep}{os.environ['PATH']}"}
    result = subprocess.run(
        command, cwd=directory, env=environment, capture_output=True, text=True, timeout=600
    )
    assert result.returncode == 0, f"{code}\n{result.stdout}\n{result.stderr}"
    return result.stdout


@pytest.fixture(scope="module")
def directory(tmp_path_factory):
    """A working directory after the command of `make run`."""
    directory = tmp_path_factory.mktemp("documentation")
    shutil.copytree(PROJECT_ROOT / "data" / "examples", directory / "data" / "examples")
    assert "SYNTHETIC" in run_block(directory, "sh", "luigi --module pipeline FullEvaluation")
    return directory


def test_built_in_evaluation_compares_every_method(directory):
    metrics = json.loads((directory / RESULTS / "metrics.json").read_text())
    assert [*metrics["classification"], *metrics["detection"]] == list(registry.METHOD_MODULES)
    assert all(scores["accuracy"] > 0.8 for scores in metrics["classification"].values())
    assert all(scores["f1"] > 0.8 for scores in metrics["detection"].values())


@pytest.mark.parametrize("method", registry.METHOD_MODULES)
def test_pipeline_equals_the_python_estimator(directory, method):
    sketches = load_corpus(next(directory.glob("data/artifacts/stages/synthetic/*/synthetic.toml"))).sketches
    folds = pq.read_table(directory / RESULTS / "folds.parquet", filters=[("fold", "=", 0)]).to_pydict()
    test_ids = {name for name, role in zip(folds["sketch_id"], folds["role"], strict=True) if role == "test"}
    recognizer = Recognizer(method).fit([sketch for sketch in sketches if sketch.sketch_id not in test_ids])
    expected = recognizer.predict([sketch for sketch in sketches if sketch.sketch_id in test_ids])
    path = directory / RESULTS / f"{registry.get_method(method).kind}s.parquet"
    actual = pq.read_table(path, filters=[("fold", "=", 0), ("method", "=", method)])
    assert len(actual) > 20
    for name in set(expected.column_names) - {"sketch_index"}:
        assert actual[name].to_pylist() == expected[name].to_pylist(), name


def test_method_name_draws_the_result_and_not_the_step_of_that_name(directory):
    command = f"sketchrec draw {RESULTS} writer-00/circuit-000.inkml --stage $stage --output $stage.svg"
    stages = ("zernike", "zernike_svm", "zernike.zernike")
    run_block(directory, "sh", f"for stage in {' '.join(stages)}; do {command}; done")
    result, last_step, features = ((directory / f"{stage}.svg").read_text() for stage in stages)
    assert result == last_step != features


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK_PATTERN.search(page.read_text())], ids=lambda page: page.name
)
def test_blocks_run(directory, page):
    for language, code in BLOCK_PATTERN.findall(page.read_text()):
        assert not [name for name in list_public_corpora() if f"--corpus {name}" in code], "needs a network"
        run_block(directory, language, code)


def test_example_method_works_with_one_registry_line(tmp_path, monkeypatch):
    (_, code), *_ = BLOCK_PATTERN.findall((PROJECT_ROOT / "docs" / "extending.md").read_text())
    (tmp_path / "nearest_mean.py").write_text(code)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setitem(registry.METHOD_MODULES, "nearest_mean", "nearest_mean")
    sketches = generate_sketches(1, 2, 0)
    save_model(Recognizer("nearest_mean").fit(sketches), tmp_path / "model")
    predicted = load_model(tmp_path / "model").predict(sketches)["predicted_label"].to_pylist()
    labels = [symbol.label for sketch in sketches for symbol in sketch.symbols]
    assert sum(map(str.__eq__, predicted, labels, strict=True)) > 0.8 * len(labels)


@pytest.mark.parametrize(
    ("name", "module"), [("parameters", parameter_reference), ("stages", stage_reference)]
)
def test_generated_page_is_current(name, module):
    assert (PROJECT_ROOT / "docs" / f"{name}.md").read_text() == module.format_reference()


def test_relative_links_exist():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\(([^)#:]+)[)#]", page.read_text())]
    assert len(links) > 20
    assert [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []
