"""A Luigi parameter for options that users repeat in order to give several values."""

import argparse
from typing import Any

import luigi


class StoreOnce(argparse.Action):
    def __call__(
        self, parser: argparse.ArgumentParser, namespace: argparse.Namespace, value: Any, option: Any = None
    ) -> None:
        if (previous := getattr(namespace, self.dest)) not in (None, value):
            parser.exit(2, f"{option} is given twice, as {previous!r} and {value!r}; it takes one value\n")
        setattr(namespace, self.dest, value)


class SingleParameter(luigi.Parameter):
    """A second value on the command line is an error. Luigi would silently drop the first."""

    @classmethod
    def _parser_kwargs(cls, param_name: str, task_name: str | None = None) -> dict[str, Any]:
        return super()._parser_kwargs(param_name, task_name) | {"action": StoreOnce}
