"""Digests of a module's source and of the project modules that it imports."""

import hashlib
import re
from functools import cache
from pathlib import Path

PROJECT_ROOT = Path(__file__).resolve().parents[2]
# The project uses absolute imports only. A regular expression is 30 times faster here than `ast.parse`.
IMPORT_PATTERN = re.compile(
    r"^[ \t]*(?:lazy )?(?:from (?P<package>[\w.]+) import (?P<names>\([^)]*\)|.+)|import (?P<module>[\w.]+))",
    re.MULTILINE,
)
PACKAGES = ("pipeline", "tasks", "sketchrec", "schemas")


@cache
def find_source(module: str) -> Path | None:
    """Return the source file of a project module, or None for any other name."""
    if module.partition(".")[0] not in PACKAGES:
        return None
    path = PROJECT_ROOT.joinpath(*module.split("."))
    return next((file for file in (path.with_suffix(".py"), path / "__init__.py") if file.is_file()), None)


@cache
def scan_module(module: str) -> tuple[str, frozenset[str]]:
    """Return the digest of a module's source and the project modules that it imports directly."""
    path = find_source(module)
    source = path.read_text(encoding="utf-8") if path else ""
    imported = set()
    for match in IMPORT_PATTERN.finditer(source):
        if match["module"]:
            imported.add(match["module"])
        else:
            for name in re.findall(r"(\w+)(?: as \w+)?", match["names"]):
                submodule = f"{match['package']}.{name}"
                imported.add(submodule if find_source(submodule) else match["package"])
    return hashlib.sha256(source.encode()).hexdigest()[:16], frozenset(filter(find_source, imported))


def collect_source_digests(*modules: str) -> dict[str, str]:
    """Return the source digests of `modules` and of their transitive project imports, by module name."""
    digests: dict[str, str] = {}
    pending = list(modules)
    while pending:
        if (module := pending.pop()) not in digests:
            digests[module], imported = scan_module(module)
            pending.extend(imported)
    return dict(sorted(digests.items()))
