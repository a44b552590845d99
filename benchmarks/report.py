"""Measure the time to write the report of a finished run, its size, and the time to open it in Chromium.

Usage, from the repository root: python -m benchmarks.report OUTPUT_DIRECTORY
"""

import argparse
import time
from pathlib import Path
from statistics import median

from sketchrec.web.report.page import REPORT_FILE, write_report
from tasks.runs.records import RUN_FILE_NAME, read_run
from tests.web.report.chromium import launch_browser

REPETITION_COUNT = 3
WAIT_FOR_PAINT = "new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)))"


def measure_opening(path: Path) -> float:
    """Return the median seconds from navigation to the first frame of the complete page, in a new tab."""
    durations = []
    with launch_browser() as browser:
        for _ in range(REPETITION_COUNT):
            with browser.new_page() as page:
                start = time.perf_counter()
                page.goto(path.as_uri())
                page.evaluate(WAIT_FOR_PAINT)
                durations.append(time.perf_counter() - start)
    return median(durations)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output_directory", type=Path, help="of FullEvaluation or RecognizeCorpus")
    arguments = parser.parse_args()
    with read_run(arguments.output_directory / RUN_FILE_NAME, None).open_files() as run:
        path = run.directory / REPORT_FILE
        # The temporary directory links to the run's artifacts, which must not be overwritten.
        path.unlink()
        run.description["stages"] = []
        start = time.process_time()
        write_report(run)
        print(f"write: {time.process_time() - start:.2f} s of CPU, including deferred imports")
        print(f"size:  {path.stat().st_size / 1e6:.1f} MB")
        print(f"open:  {measure_opening(path):.2f} s")


if __name__ == "__main__":
    main()
