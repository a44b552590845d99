import shutil

import pytest

from tests.pipeline.workspace import Workspace, copy_project


@pytest.fixture(scope="session")
def probe_project(tmp_path_factory):
    return copy_project(tmp_path_factory.mktemp("project"))


@pytest.fixture
def workspace(tmp_path, probe_project):
    """A working directory with the labelled corpus `ink.toml`."""
    workspace = Workspace(tmp_path, probe_project)
    workspace.write_corpus()
    return workspace


@pytest.fixture(scope="session")
def recognized_workspace(tmp_path_factory, probe_project):
    """Has `model`, the unlabelled corpus `night` of 36 files, and its results from a cold run in `out`."""
    workspace = Workspace(tmp_path_factory.mktemp("recognized"), probe_project)
    workspace.write_corpus()
    workspace.write_corpus("night", count=4, is_labelled=False)
    workspace.run_task("TrainModel", "--corpus", "ink.toml", "--method", "probe", "--model-path", "model")
    workspace.run_task(
        "RecognizeCorpus", "--corpus", "night", "--model-path", "model", "--output-directory", "out"
    )
    return workspace


@pytest.fixture
def recognition_workspace(tmp_path, probe_project, recognized_workspace):
    """Has `model` and `night`, and no artifacts."""
    shutil.copytree(recognized_workspace.directory / "night", tmp_path / "night")
    shutil.copy(recognized_workspace.directory / "model", tmp_path)
    return Workspace(tmp_path, probe_project)
