"""The steps' parameters as Luigi configuration: one section for each step."""

import re
from typing import Any, get_origin

import luigi
from luigi.configuration import get_config

from sketchrec.errors import InputError
from sketchrec.registry import METHOD_MODULES, get_method
from sketchrec.step import Parameters, Step
from tasks.stages.steps import STEP_CLASSES


def create_section(step_class: type[Step]) -> type[luigi.Config]:
    """Options are strings here, so that the step's own model converts and validates them."""
    options = {
        name: luigi.Parameter(
            default="", description=f"{field.description} Default: {field.default}".replace("%", "%%")
        )
        for name, field in step_class.get_option_fields().items()
    }
    section = type(step_class.name, (luigi.Config,), {"__module__": __name__, **options})
    globals()[step_class.name] = section
    return section


SECTIONS = {name: create_section(step_class) for name, step_class in STEP_CLASSES.items()}


def read_configuration() -> dict[str, dict[str, Any]]:
    """Return the values of the command line and `luigi.cfg` by step name, including unknown options."""
    config = get_config()
    values = {}
    for name, section in SECTIONS.items():
        fields = STEP_CLASSES[name].get_option_fields()
        options = {option: value for option, value in section().param_kwargs.items() if value != ""}
        for option, value in options.items():
            if get_origin(fields[option].annotation) is tuple and isinstance(value, str):
                options[option] = re.findall(r"""[^\s,()\[\]"']+""", value)
        for option in set(config[name] if config.has_section(name) else ()) - set(config.defaults()):
            if option.replace("-", "_") not in fields:
                options[option] = config.get(name, option)
        values[name] = options
    return values


def validate_parameters(parameters: Parameters) -> dict[str, dict[str, Any]]:
    """Return the converted values of all steps, or raise `InputError`."""
    if unknown := sorted(set(parameters) - set(STEP_CLASSES)):
        raise InputError(f"unknown step {unknown[0]!r}; expected one of {', '.join(STEP_CLASSES)}")
    methods = (get_method(name).configure_steps(parameters) for name in METHOD_MODULES)
    return {name: dict(values) for method in methods for name, values in method.parameters.items()}


def parse_methods(text: str) -> tuple[str, ...]:
    """Parse a comma-separated list into the registry's order."""
    names = text.lower().replace(",", " ").split()
    for name in names:
        get_method(name)
    return tuple(name for name in METHOD_MODULES if name in names)
