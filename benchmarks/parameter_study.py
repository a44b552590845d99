"""Run ParameterSweep and print only its table.

python benchmarks/parameter_study.py MANIFEST GRID [LUIGI OPTIONS]
"""

import argparse
import re

from process_measurement import measure_task


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("manifest")
    parser.add_argument("grid")
    arguments, options = parser.parse_known_args()
    output = measure_task(
        "ParameterSweep", "--corpus", arguments.manifest, "--grid", arguments.grid, *options
    ).output
    print(re.findall(r"^method .*?(?=\n\n)", output, re.MULTILINE | re.DOTALL)[0])


if __name__ == "__main__":
    main()
