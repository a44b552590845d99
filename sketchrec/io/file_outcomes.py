"""The decisions that depend on all files of a corpus: which are skipped, and what the rejections weigh."""

import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

# Documentation may quote ink in any format.
DOCUMENTATION_SUFFIXES = (".md", ".markdown")
# The documents of pen apps hold the pen's own points, from which an exported SVG is derived.
ORIGINAL_SUFFIXES = (".xopp", ".xoj", ".excalidraw", ".paper")
PAGE_NUMBER_PATTERN = re.compile(r"[-_ ](?:page[-_ ]?)?(\d{1,6})$")


@dataclass(slots=True)
class FileOutcome:
    """What reading one file gave. `cause` and `unread_size` are those of its `FileRejection`, if any."""

    path: str
    size: int = 0
    sketch_count: int = 0
    rejected_record_count: int = 0
    is_labelled: bool = False
    cause: str | None = None
    unread_size: int = 0

    @property
    def suffix(self) -> str:
        return posixpath.splitext(self.path)[1].lower()

    @property
    def stem(self) -> str:
        return posixpath.splitext(self.path)[0]

    @property
    def record_count(self) -> int:
        return self.sketch_count + self.rejected_record_count

    def add_sketch(self, is_labelled: bool) -> None:
        self.sketch_count += 1
        self.is_labelled |= is_labelled

    def add_rejection(self, cause: str | None, unread_size: int) -> None:
        """`cause` is None for the rejection of one record."""
        self.rejected_record_count += cause is None
        self.cause = cause or self.cause
        self.unread_size += unread_size


def collect_outcomes(parts: Iterable[tuple[str, int]]) -> dict[str, FileOutcome]:
    """Return an empty outcome for each path, given the path and size of each file or part of a file."""
    outcomes: dict[str, FileOutcome] = {}
    for path, size in parts:
        outcomes.setdefault(path, FileOutcome(path)).size += size
    return outcomes


def select_skipped_files(outcomes: Sequence[FileOutcome]) -> dict[str, str]:
    """Return the reason, by path, for each file whose sketches and rejections are not part of the corpus."""
    ink_suffixes = {outcome.suffix for outcome in outcomes if outcome.record_count}
    reasons = {}
    for outcome in outcomes:
        if outcome.cause == "empty" and outcome.suffix not in ink_suffixes:
            reasons[outcome.path] = "the file is empty"
        elif not outcome.cause and not outcome.record_count:
            is_documentation = outcome.suffix in DOCUMENTATION_SUFFIXES
            reasons[outcome.path] = "documentation" if is_documentation else "no ink in a known format"
    for original, export in find_exports(outcomes):
        if not original.sketch_count and export.sketch_count:
            reasons[original.path] = f"its export {export.path} is read"
        elif export.is_labelled and not original.is_labelled and original.sketch_count == 1:
            reasons[original.path] = f"its export {export.path}, which has labels, is read"
        elif original.sketch_count:
            reasons[export.path] = f"its original {original.path} is read"
    return reasons


def find_exports(outcomes: Sequence[FileOutcome]) -> Iterator[tuple[FileOutcome, FileOutcome]]:
    """Yield each original with each file beside it that is named as its export.

    An original that is not read can be exported in any format, and one that is read is exported as SVG.
    """
    originals: Mapping[str, FileOutcome] = {
        name: outcome
        for outcome in outcomes
        if outcome.cause == "unsupported"
        or (outcome.suffix in ORIGINAL_SUFFIXES and outcome.record_count + bool(outcome.cause))
        for name in (outcome.stem, outcome.path)
    }
    for export in outcomes if originals else ():
        original = originals.get(export.stem)
        if original is None and (match := PAGE_NUMBER_PATTERN.search(export.stem)):
            document = originals.get(export.stem[: match.start()])
            if document and document.record_count > 1 and int(match[1]) <= document.record_count:
                original = document
        if (
            original
            and original is not export
            and (export.suffix in (".svg", ".svgz") or original.cause == "unsupported")
        ):
            yield original, export


def estimate_rejected_count(outcomes: Sequence[FileOutcome]) -> int:
    """Count the rejected sketches. The unread bytes of a file count by the mean size of a sketch, at least 1.

    The mean is that of the files with the same suffix if any was read, and else that of all files.
    """
    sizes: Counter[str | None] = Counter()
    record_counts: Counter[str | None] = Counter()
    for outcome in outcomes:
        if outcome.record_count and outcome.unread_size < outcome.size:
            for key in (outcome.suffix, None):
                sizes[key] += outcome.size - outcome.unread_size
                record_counts[key] += outcome.record_count
    rejected_count = sum(outcome.rejected_record_count for outcome in outcomes)
    for outcome in (outcome for outcome in outcomes if outcome.cause):
        key = outcome.suffix if sizes[outcome.suffix] else None
        if not sizes[key]:
            # Nothing tells how much of the file is lost, so assume as much as was read.
            rejected_count += max(1, outcome.record_count)
            continue
        lost_count = round(outcome.unread_size * record_counts[key] / sizes[key])
        rejected_count += max(1, lost_count - outcome.record_count * (outcome.unread_size == outcome.size))
    return rejected_count
