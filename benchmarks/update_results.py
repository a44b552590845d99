"""Run the commands that the docs show with their output, and replace that output.

CORPORA=DIRECTORY python benchmarks/update_results.py [PATTERN]

A command is a line "$ python benchmarks/..." in a `console` block. Its output is the lines below it.
"""

import argparse
import os
import re
import subprocess
import sys
from pathlib import Path

PROJECT_ROOT = Path(__file__).resolve().parent.parent
ENTRY_PATTERN = re.compile(r"^\$ (?P<command>python benchmarks/.*)\n(?:(?!\$ |```).*\n)*", re.MULTILINE)


def update_entry(page: Path, command: str) -> None:
    print(f"$ {command}", flush=True)
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    output = subprocess.check_output(["bash", "-c", command], cwd=PROJECT_ROOT, env=environment, text=True)
    print(output, flush=True)
    entry = f"$ {command}\n{output.strip('\n')}\n"
    page.write_text(
        ENTRY_PATTERN.sub(lambda match: entry if match["command"] == command else match[0], page.read_text())
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("pattern", nargs="?", default="", help="a regular expression that selects commands")
    arguments = parser.parse_args()
    if not Path(os.environ.get("CORPORA", "")).joinpath("mit-circuits.toml").is_file():
        parser.error("set CORPORA to the directory that holds mit-circuits.toml and the other manifests")
    for page in sorted((PROJECT_ROOT / "docs").rglob("*.md")):
        for command in ENTRY_PATTERN.findall(page.read_text()):
            if re.search(arguments.pattern, command):
                update_entry(page, command)


if __name__ == "__main__":
    main()
