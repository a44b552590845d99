"""Compare the CPU time of reading a corpus with that of the bare library parse of the same files.

Usage: python benchmarks/ingestion.py CORPUS... [--file-count N]

Both sides read each file from the page cache, in one process. Reading also hashes the file, and builds and
labels the sketches. Listing, start-up and the writing of Parquet are not included.
"""

import argparse
import io
import json
import tempfile
import time
from collections import deque
from collections.abc import Callable
from pathlib import Path

from lxml import etree

from sketchrec.io.ingestion import ingest_file, plan_files
from sketchrec.io.readers.xml_document import create_parser
from sketchrec.io.sources.resolution import resolve_corpus
from sketchrec.sketch import Sketch


def parse_xml(content: bytes) -> None:
    etree.fromstring(content, create_parser())


def parse_json_lines(content: bytes) -> None:
    for line in io.BytesIO(content):
        if line.strip():
            json.loads(line)


BASELINES: dict[str, tuple[str, Callable[[bytes], None]]] = {
    "inkml": ("lxml", parse_xml),
    "mit-xml": ("lxml", parse_xml),
    "quickdraw": ("json", parse_json_lines),
    "sml": ("lxml", parse_xml),
    "svg": ("lxml", parse_xml),
}


def measure_corpus(corpus: str, cache_directory: Path, file_count: int, repeat_count: int) -> str:
    source = resolve_corpus(corpus, cache_directory)
    jobs = plan_files(source)
    reading_seconds = baseline_seconds = 0.0
    sketch_count, source_format = 0, ""
    for job in jobs[:: max(len(jobs) // file_count, 1)]:
        # This first pass also loads the kernels.
        formats = [result.format for result in ingest_file(source.root, job) if isinstance(result, Sketch)]
        if not formats:
            continue
        sketch_count, source_format = sketch_count + len(formats), formats[0]
        durations = []
        for _ in range(repeat_count):
            start = time.process_time()
            deque(ingest_file(source.root, job), maxlen=0)
            middle = time.process_time()
            if source_format in BASELINES:
                with (source.root / job.path).open("rb") as stream:
                    stream.seek(job.part.offset if job.part else 0)
                    BASELINES[source_format][1](stream.read(job.size))
            durations.append((middle - start, time.process_time() - middle))
        reading_seconds += min(reading for reading, _ in durations)
        baseline_seconds += min(baseline for _, baseline in durations)
    row = f"| {source.name} | {source_format} | {1000 * reading_seconds / sketch_count:.3f} |"
    if source_format not in BASELINES:
        return f"{row} | |"
    baseline = f"{1000 * baseline_seconds / sketch_count:.3f} ({BASELINES[source_format][0]})"
    return f"{row} {baseline} | {reading_seconds / baseline_seconds:.2f} |"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("corpora", nargs="+", help="corpora of one format each")
    parser.add_argument("--file-count", type=int, default=100, help="approximate size of the sample of files")
    parser.add_argument("--repeat-count", type=int, default=3, help="the fastest repetition counts")
    arguments = parser.parse_args()
    print("| Corpus | Format | Reading, ms per sketch | Bare parse | Ratio |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as directory:
        for corpus in arguments.corpora:
            print(measure_corpus(corpus, Path(directory), arguments.file_count, arguments.repeat_count))


if __name__ == "__main__":
    main()
