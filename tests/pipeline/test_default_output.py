import json
import shutil
from pathlib import Path

import pytest

from tasks.runs.default_output import list_corpus_locations, select_default_output
from tests.pipeline.workspace import finish_process


def test_corpora_of_one_name_keep_their_results_also_in_concurrent_runs(workspace):
    for day, count in (("monday", 1), ("tuesday", 2)):
        shutil.copytree(workspace.directory / "ink", workspace.directory / day / "ink")
        for writer in range(count):
            shutil.rmtree(workspace.directory / day / "ink" / f"writer{writer}")
    processes = [
        workspace.start_task("IngestCorpus", "--corpus", f"{day}/ink") for day in ("monday", "tuesday")
    ]
    directories = [Path(finish_process(process).rpartition(" s: ")[2].strip()) for process in processes]
    assert [len(workspace.read_results(path)["sketches.parquet"]) for path in directories] == [12, 6]
    assert workspace.directory / "results" / "ink" / "IngestCorpus" in directories


def select_output(corpus):
    return select_default_output("ink", "Task", list_corpus_locations(corpus))


def write_record(corpus, is_released):
    (directory := select_output(corpus)).mkdir(parents=True, exist_ok=True)
    record = {"run_id": "", "task": "Task", "layout": {}, "artifacts": [], "files": {}}
    record |= {"output_path": str(directory), "manifest": {"path": str(Path(corpus).absolute())}}
    if not is_released:
        record["corpus_locations"] = list_corpus_locations(corpus)
    (directory / "run.json").write_text(json.dumps(record))
    return directory


@pytest.mark.parametrize("is_released", [False, True])
def test_each_corpus_returns_to_its_own_directory(tmp_path, monkeypatch, is_released):
    for day in ("monday", "tuesday"):
        (tmp_path / "project" / day / "ink").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "project")
    Path("monday/ink.toml").write_text("path = 'ink'")
    first, second = (write_record(f"{day}/ink", is_released).parent.name for day in ("monday", "tuesday"))
    assert first == "ink" != second
    for name in ("project", "moved"):
        monkeypatch.chdir(Path.cwd().rename(tmp_path / name))
        for corpus in ("monday/ink", "./tuesday/../monday/ink/", "monday/ink.toml"):
            assert select_output(corpus).parent.name == first
        assert select_output("tuesday/ink").parent.name == second
    shutil.rmtree("results/ink")
    assert select_output("tuesday/ink").parent.name == second
