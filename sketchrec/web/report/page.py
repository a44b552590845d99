"""The offline report of a run: one HTML file with its styles, scripts and data."""

import html
from base64 import b64encode
from importlib.resources import files
from importlib.resources.abc import Traversable
from string import Template

from sketchrec.run import Run
from sketchrec.web.report.content import build_content
from sketchrec.web.report.serialization import serialize_json

REPORT_FILE = "report.html"


def write_report(run: Run) -> None:
    """Write `REPORT_FILE` into `run.directory`, after `evaluate_run` if the run has labels."""
    assets = files("sketchrec.web.report") / "assets"
    # Each script is a module, which the import map resolves to a data URL by its name.
    modules = {
        script.name.removesuffix(
            ".js"
        ): f"data:text/javascript;base64,{b64encode(script.read_bytes()).decode()}"
        for script in list_assets(assets / "scripts", ".js")
    }
    page = Template((assets / "page.html").read_text()).substitute(
        title=html.escape(f"{run.description['corpus']} · {run.description['task']}"),
        style="\n".join(style.read_text() for style in list_assets(assets / "styles", ".css")),
        import_map=serialize_json({"imports": modules}).decode(),
        data=serialize_json(build_content(run)).decode(),
    )
    (run.directory / REPORT_FILE).write_text(page)


def list_assets(directory: Traversable, suffix: str) -> list[Traversable]:
    return sorted((path for path in directory.iterdir() if path.name.endswith(suffix)), key=str)
