"""Writing of a generated corpus as InkML files with a manifest."""

from dataclasses import replace
from pathlib import Path

from sketchrec.io.export.inkml import format_inkml
from sketchrec.synthetic.circuits import WIRE_LABEL, iterate_sketches

MANIFEST = f"""\
path = "sketches"
synthetic = true
background_labels = ["{WIRE_LABEL}"]
symmetry = "dihedral"
fold_count = 3
"""


def write_corpus(
    directory: Path,
    writer_count: int = 6,
    sketches_per_writer: int = 4,
    seed: int = 0,
    is_labelled: bool = True,
) -> Path:
    """Write one file per sketch below `directory / "sketches"`, and return the path of the manifest.

    The manifest is written last, so its presence in a new directory shows that the corpus is complete.
    """
    for sketch in iterate_sketches(writer_count, sketches_per_writer, seed):
        path = directory / "sketches" / sketch.source_path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(format_inkml(sketch if is_labelled else replace(sketch, symbols=(), background=())))
    manifest_path = directory / "synthetic.toml"
    manifest_path.write_text(MANIFEST, encoding="utf-8")
    return manifest_path
