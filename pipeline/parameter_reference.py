"""The text of docs/parameters.md. `python -m pipeline.parameter_reference` prints it."""

from typing import Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from sketchrec.registry import METHOD_MODULES, get_method

INTRODUCTION = """\
# Parameters

Each step of a method is a Luigi configuration section. Set a parameter on the command line as
`--<step>-<parameter> VALUE`, with dashes for underscores, or in `luigi.cfg` in the working directory:

```ini
[codebook]
codeword_count = 200
```

A list is comma-separated. An invalid value or an unknown parameter ends the run. `RecognizeCorpus` uses the
values in the model file. [Operations](operations.md) lists the options of the tasks themselves.

`python -m pipeline.parameter_reference` generates this page from the steps' fields.
"""


def format_default(field: FieldInfo) -> str:
    if get_origin(field.annotation) is Literal:
        others = (f"`{value}`" for value in get_args(field.annotation) if value != field.default)
        return f"`{field.default}` (or {', '.join(others)})"
    values = field.default if isinstance(field.default, tuple) else [field.default]
    return f"`{','.join(str(value).lower() for value in values)}`"


def format_reference() -> str:
    lines = [INTRODUCTION]
    for method in METHOD_MODULES:
        lines += [
            f"## [{method}](methods/{method}.md)",
            "",
            "| Step | Parameter | Default | Meaning |",
            "|---|---|---|---|",
        ]
        lines += [
            f"| `{step.name}` | `{name}` | {format_default(field)} | {field.description} |"
            for step in get_method(method).step_classes
            for name, field in step.get_option_fields().items()
        ]
        lines.append("")
    return "\n".join(lines)


if __name__ == "__main__":
    print(format_reference(), end="")
