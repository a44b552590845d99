import json
import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pipeline.cli.command import run_command
from sketchrec.utils.file_digest import hash_file
from tasks.runs.records import list_runs
from tasks.storage.artifact import Artifact, write_table
from tests.pipeline.workspace import Workspace, list_computed_stages, write_symbol

EVALUATE = ("FullEvaluation", "--corpus", "ink.toml", "--output-directory", "out")


@pytest.fixture(scope="module")
def evaluated_workspace(tmp_path_factory, probe_project):
    """Two runs into one output directory. The second has another parameter value and one more file."""
    workspace = Workspace(tmp_path_factory.mktemp("evaluated"), probe_project)
    workspace.write_corpus()
    workspace.run_task(*EVALUATE, "--centroids-sign=-1")
    write_symbol(workspace.directory / "ink" / "writer0" / "added.ndjson", "wide", seed=7)
    workspace.run_task(*EVALUATE)
    return workspace


@pytest.fixture
def copied_workspace(tmp_path, probe_project, evaluated_workspace):
    shutil.copytree(evaluated_workspace.directory, tmp_path, symlinks=True, dirs_exist_ok=True)
    return Workspace(tmp_path, probe_project)


@pytest.fixture
def read_output(capsys, evaluated_workspace):
    def read_command_output(*arguments):
        assert run_command([*arguments, "--artifact-directory", str(evaluated_workspace.artifacts)]) == 0
        output = capsys.readouterr().out
        return json.loads(output) if "--json" in arguments else output

    return read_command_output


def replace_table(artifact, file_name, table):
    """Rewrite an artifact with valid checksums, as a defective stage would have written it."""
    record = {key: value for key, value in artifact.read_record().items() if key != "checksum"}
    original = artifact.path.rename(artifact.root / "original")
    with artifact.create(record) as directory:
        for name in record["files"]:
            shutil.copy(original / name, directory)
        write_table(table, directory / file_name)


def test_list(read_output):
    inventory = read_output("list", "--json")
    assert [run["task"] for run in inventory["runs"]] == ["FullEvaluation"] * 2
    assert sum(artifact["stage"] == "centroids.fit" for artifact in inventory["artifacts"]) == 6
    assert all(artifact["size"] > 0 and artifact["age_seconds"] >= 0 for artifact in inventory["artifacts"])
    assert inventory["runs"][0]["run_id"] in read_output("list")


def test_inspect_traces_lineage_to_the_source_files(read_output):
    artifact = read_output("inspect", "centroids", "--json")
    assert artifact["parameters"] == {"sign": 1}
    stages = {entry["name"].partition("/")[0] for entry in artifact["lineage"]}
    assert stages == {"centroids", "centroids.fit", "extents", "folds", "ingest", "ink", "sources"}
    assert "writer0/added.ndjson" in {file["path"] for file in artifact["source_files"]}
    score = next(
        column for column in artifact["tables"]["rows.parquet"]["columns"] if column["name"] == "score"
    )
    assert artifact["tables"]["rows.parquet"]["first_rows"][0]["sketch_id"].startswith("writer")
    assert 1 / 3 < score["min"] <= score["mean"] <= score["max"] <= 1


def test_inspect_prints_every_artifact(read_output):
    for artifact in read_output("list", "--json")["artifacts"]:
        assert read_output("inspect", artifact["name"]).startswith(f"Artifact {artifact['name']}")
    assert "3 folds grouped by writer" in read_output("inspect", "latest")


def test_diff(read_output, evaluated_workspace):
    after, before = (run.run_id for run in list_runs(evaluated_workspace.artifacts))
    difference = read_output("diff", before, after, "--json")
    assert difference["parameters"] == [{"name": "centroids.sign", "before": -1, "after": 1}]
    assert difference["files"] == {"added": ["writer0/added.ndjson"], "removed": [], "changed": []}
    assert (difference["code"], difference["first_diverging_stage"]) == ([], "ingest")
    assert (
        difference["symbols"]["probe"]["fixed_count"],
        difference["symbols"]["probe"]["broken_count"],
    ) == (18, 0)
    assert "Symbols fixed by probe: 18" in read_output("diff", before, after)
    assert read_output("diff", after, after, "--json")["first_diverging_stage"] is None


def test_verify_finds_a_changed_byte(copied_workspace):
    assert "0 errors" in copied_workspace.run_command("verify")
    path = next(copied_workspace.artifacts.glob("stages/centroids.fit/*/state.parquet"))
    path.write_bytes(path.read_bytes().replace(b"classes", b"clashes", 1))
    assert f"centroids.fit/{path.parent.name}" in copied_workspace.run_command("verify", is_successful=False)


def test_verify_finds_a_fit_on_a_test_writer(copied_workspace):
    artifact = Artifact(
        copied_workspace.artifacts, list_runs(copied_workspace.artifacts)[0].layout["fitted"][0][0]
    )
    writers = ["writer0", "writer1", "writer2"]
    replace_table(artifact, "training.parquet", pa.table({"ink_digest": list("abc"), "writer_id": writers}))
    assert f"{artifact.name}: fitted on writer_id" in copied_workspace.run_command(
        "verify", is_successful=False
    )


def test_recomputation_finds_wrong_rows(copied_workspace):
    batch = Artifact(
        copied_workspace.artifacts,
        list_runs(copied_workspace.artifacts)[0].layout["steps"]["probe"][0]["centroids"],
    ).get_shards()[0]
    table = pq.read_table(batch.path / "rows.parquet")
    replace_table(
        batch, "rows.parquet", table.drop_columns("score").append_column("score", [[0.5] * len(table)])
    )
    assert "0 errors" in copied_workspace.run_command("verify")
    assert "gives other rows" in copied_workspace.run_command(
        "verify", "--recompute", "20", is_successful=False
    )


def test_prune_keeps_what_the_latest_run_uses(copied_workspace):
    def list_paths():
        return set(copied_workspace.artifacts.glob("stages/*/*"))

    names = (
        "incomplete/alice/a",
        "incomplete/a",
        "locks/a",
        "runs/a.json",
        "stages/a/b/c",
        "extractions/a/b",
    )
    user_files = [copied_workspace.artifacts / name for name in (*names, f"extractions/{'0' * 32}/a")]
    for path in user_files:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("mine")
    paths = list_paths()
    assert "Dry run" in copied_workspace.run_command("prune")
    assert list_paths() == paths
    copied_workspace.run_command("prune", "--delete")
    assert list_paths() < paths
    assert len(list_runs(copied_workspace.artifacts)) == 1
    assert "0 errors" in copied_workspace.run_command("verify")
    assert list_computed_stages(copied_workspace.run_task(*EVALUATE)) == set()
    assert all(path.exists() for path in user_files)


def test_inspect_lists_the_training_files_of_a_model_and_of_a_fit(recognized_workspace, read_output, capsys):
    fit_files = read_output("inspect", "centroids.fit", "--json")["source_files"]
    assert len({file["path"].partition("/")[0] for file in fit_files}) == 2
    arguments = ["inspect", "model", "--json", "--artifact-directory", str(recognized_workspace.artifacts)]
    assert run_command(arguments) == 0
    corpus = recognized_workspace.directory / "ink"
    assert {
        (file["path"], file["digest"]) for file in json.loads(capsys.readouterr().out)["source_files"]
    } == {(path.relative_to(corpus).as_posix(), hash_file(path)[1]) for path in corpus.rglob("*.ndjson")}
