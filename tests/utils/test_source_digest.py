import ast

from sketchrec.utils.source_digest import (
    PACKAGES,
    PROJECT_ROOT,
    collect_source_digests,
    find_source,
    scan_module,
)


def test_import_scan_agrees_with_the_parser_on_every_module():
    paths = [path for package in PACKAGES for path in (PROJECT_ROOT / package).rglob("*.py")]
    assert len(paths) > 50
    for path in paths:
        expected = set()
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                expected.update(alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                assert node.level == 0, f"{path} has a relative import"
                submodules = (f"{node.module}.{alias.name}" for alias in node.names)
                expected.update(name if find_source(name) else node.module for name in submodules)
        module = ".".join(path.relative_to(PROJECT_ROOT).with_suffix("").parts).removesuffix(".__init__")
        assert scan_module(module)[1] == set(filter(find_source, expected)), module


def test_a_methods_code_is_transitive_and_excludes_other_methods_and_readers():
    modules = collect_source_digests("tasks.jobs.steps", "sketchrec.classifiers.bullseye.method")
    assert "sketchrec.geometry.resampling" in modules
    assert not [name for name in modules if name.startswith(("sketchrec.detectors", "sketchrec.io"))]
