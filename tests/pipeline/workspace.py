"""A working directory in which tests run the commands as a user does."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

PROJECT_ROOT = Path(__file__).resolve().parents[2]
BIN_DIRECTORY = Path(sys.executable).parent
SHAPES = {"wide": (40, 5), "tall": (5, 40), "square": (25, 25)}


def copy_project(directory):
    """Copy the packages, with the probe classifier as the only registered method."""
    for package in ("pipeline", "tasks", "sketchrec", "schemas"):
        shutil.copytree(PROJECT_ROOT / package, directory / package)
    for name in ("probe_features.py", "probe_method.py"):
        shutil.copy(Path(__file__).with_name(name), directory / "sketchrec" / "classifiers")
    registry = directory / "sketchrec" / "registry.py"
    entry = 'METHOD_MODULES = {"probe": "sketchrec.classifiers.probe_method"}'
    registry.write_text(re.sub(r"METHOD_MODULES = \{.*?\}", entry, registry.read_text(), flags=re.DOTALL))
    return directory


def write_symbol(path, label, seed, is_labelled=True, x=None):
    generator = np.random.default_rng(seed)
    width, height = (np.array(SHAPES[label]) + generator.integers(0, 5, 2)).tolist()
    left, top = int(x or generator.integers(100, 500)), int(generator.integers(100, 500))
    record = {"drawing": [[[left, left + width, left + width], [top, top, top + height]]]}
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(record | ({"word": label} if is_labelled else {})) + "\n")


def wait_until(condition, timeout=60):
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, f"condition not met within {timeout} s"
        time.sleep(0.01)
    return result


def parse_stage_counts(output):
    """Return (computed, cached) by stage from a closing summary."""
    rows = re.findall(r"^([\w.]+) +(\d+) +(\d+) +(?:cached|[\d.]+)$", output, re.MULTILINE)
    return {stage: (int(computed), int(cached)) for stage, computed, cached in rows}


def list_computed_stages(output):
    return {stage for stage, (computed, _) in parse_stage_counts(output).items() if computed}


class Workspace:
    def __init__(self, directory, project):
        self.directory = directory
        self.artifacts = directory / "data" / "artifacts"
        self.environment = os.environ | {"PYTHONPATH": str(project)}

    def write_corpus(self, name="ink", writer_count=3, count=2, is_labelled=True, manifest_text=""):
        """Write `count` symbols per writer and class, and the manifest `<name>.toml`."""
        for writer in range(writer_count):
            for label_index, label in enumerate(SHAPES):
                for index in range(count):
                    path = self.directory / name / f"writer{writer}" / f"{label}{index}.ndjson"
                    write_symbol(path, label, [len(name), writer, label_index, index], is_labelled)
        manifest = f"path = '{name}'\nwriter_pattern = '(writer\\d+)'\n{manifest_text}"
        (self.directory / f"{name}.toml").write_text(manifest)

    def start_command(self, program, *arguments, environment=None, **options):
        return subprocess.Popen(
            [BIN_DIRECTORY / program, *map(str, arguments)],
            cwd=self.directory,
            env=self.environment | (environment or {}),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
            **options,
        )

    def start_task(self, *arguments, **options):
        return self.start_command("luigi", "--module", "pipeline", *arguments, **options)

    def run_task(self, *arguments, is_successful=True, **options):
        return finish_process(self.start_task(*arguments, **options), is_successful)

    def run_command(self, *arguments, is_successful=True):
        return finish_process(self.start_command("sketchrec", *arguments), is_successful)

    def read_results(self, output_directory):
        """Return the tables and the metrics of an output directory by file name."""
        directory = self.directory / output_directory
        results = {path.name: pq.read_table(path).to_pylist() for path in directory.glob("*.parquet")}
        assert results
        return results | {path.name: path.read_text() for path in directory.glob("metrics.json")}

    def list_shards(self, stage):
        return sorted(self.artifacts.glob(f"stages/{stage}/*.batches/*"))


def finish_process(process, is_successful=True):
    output = process.communicate(timeout=300)[0]
    assert (process.returncode == 0) == is_successful, output
    return output
