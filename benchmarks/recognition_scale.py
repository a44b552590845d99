"""Measure how RecognizeCorpus scales with the number of sketches and of worker processes.

python benchmarks/recognition_scale.py [--sizes 1000 10000 100000]     generated sketches
python benchmarks/recognition_scale.py --corpus MANIFEST --sizes 2000  copies of a corpus's files

Every run reads stroke files, recognizes them and writes the report. Start-up, the duration of a cold run on
one sketch per worker, is subtracted before rates and ratios are computed. A rerun follows a change of 1% of
the files: a third each is added, edited and removed.
"""

import argparse
import os
import re
import shutil
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

from process_measurement import Measurement, measure_task

from sketchrec.io.export.inkml import format_inkml
from sketchrec.io.sources.resolution import resolve_corpus
from sketchrec.sketch import Sketch
from sketchrec.synthetic.circuits import generate_sketches
from sketchrec.synthetic.corpus import write_corpus
from sketchrec.utils.text_table import format_columns

type FileWriter = Callable[[Path, int], None]

NIGHT_SECONDS = 8 * 3600
MIT_LABEL_PATTERN = re.compile(rb'<shape type="(?!(?:sub)?stroke")[^>]*?(?:/>|>.*?</shape>)', re.DOTALL)


def write_generated_file(path: Path, index: int) -> None:
    [sketch] = generate_sketches(1, 1, seed=index + 1)
    path.write_bytes(format_inkml(Sketch(sketch.points, sketch.stroke_offsets, sketch.times)))


def write_modified_copy(sources: list[Path], path: Path, index: int) -> None:
    """Copy an MIT XML file without its labels. A distinct fraction in one coordinate prevents cache hits."""
    content = MIT_LABEL_PATTERN.sub(b"", sources[index % len(sources)].read_bytes())
    path.write_bytes(re.sub(rb'(<point x="-?\d+)"', rb'\g<1>.%07d"' % index, content, count=1))


def get_path(corpus: Path, index: int) -> Path:
    (directory := corpus / f"{index // 1000:03}").mkdir(parents=True, exist_ok=True)
    return directory / f"{index:06}.xml"


def write_files(write_file: FileWriter, corpus: Path, indices: range) -> None:
    with ProcessPoolExecutor() as pool:
        list(pool.map(write_file, [get_path(corpus, index) for index in indices], indices, chunksize=200))


def change_files(write_file: FileWriter, corpus: Path, size: int) -> None:
    for count, index in enumerate(range(0, size, 100)):
        if count % 3 == 0:
            get_path(corpus, index).unlink()
        else:
            write_file(get_path(corpus, index if count % 3 == 1 else size + index), size + index)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--sizes", type=int, nargs="+", default=[1000, 10_000, 100_000])
    parser.add_argument("--corpus", help="a labelled corpus of MIT XML files")
    parser.add_argument(
        "--serial-size", type=int, help="the size to run with one worker too; default: the first"
    )
    arguments = parser.parse_args()
    worker_count = os.process_cpu_count() or 1

    with tempfile.TemporaryDirectory() as scratch_name:
        scratch = Path(scratch_name)
        corpus, model, artifacts = scratch / "corpus", scratch / "model", scratch / "artifacts"
        training = arguments.corpus or write_corpus(scratch / "training")
        measure_task(
            "TrainModel", "--corpus", training, "--model-path", model, "--artifact-directory", artifacts
        )
        write_file: FileWriter = write_generated_file
        if arguments.corpus:
            source = resolve_corpus(arguments.corpus, scratch / "source")
            write_file = partial(write_modified_copy, [source.root / file.path for file in source.files])

        def measure_recognition(process_count: int = worker_count, is_cold: bool = True) -> Measurement:
            if is_cold:
                shutil.rmtree(artifacts)
            options = ("--artifact-directory", artifacts, "--output-directory", scratch / "output")
            options += ("--corpus", corpus, "--model-path", model, "--process-count", process_count)
            return measure_task("RecognizeCorpus", *options, *(("--batch-size", 1) if size == 0 else ()))

        size = 0
        write_files(write_file, corpus, range(worker_count))
        start_up = min(measure_recognition().seconds for _ in range(2))
        rows = [
            ["sketches", "cold s", "ms/sketch", "GB/process", "rerun s", "rerun/cold", "speed-up", "in 8 h"]
        ]
        for size in arguments.sizes:
            shutil.rmtree(corpus)
            write_files(write_file, corpus, range(size))
            is_compared = size == (arguments.serial_size or arguments.sizes[0])
            serial_seconds = measure_recognition(1).seconds - start_up if is_compared else None
            cold = measure_recognition()
            change_files(write_file, corpus, size)
            rerun = measure_recognition(is_cold=False)
            seconds = cold.seconds - start_up
            rows.append(
                [
                    f"{size:,}",
                    f"{cold.seconds:.1f}",
                    f"{1000 * seconds / size:.2f}",
                    f"{max(cold.process_gigabytes, rerun.process_gigabytes):.2f}",
                    f"{rerun.seconds:.1f}",
                    f"{(rerun.seconds - start_up) / seconds:.1%}",
                    f"{serial_seconds / seconds:.2f}" if serial_seconds else "",
                    f"{NIGHT_SECONDS * size / seconds / 1e6:.2f} million",
                ]
            )
    print(format_columns(rows, 0))
    print(f"{worker_count} workers; start-up {start_up:.1f} s; the last column is extrapolated")


if __name__ == "__main__":
    main()
