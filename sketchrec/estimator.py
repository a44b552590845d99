"""What the scikit-learn estimators have in common: a method, its parameters and its settings."""

from collections.abc import Sequence
from typing import Any, Self

from sklearn.base import BaseEstimator
from sklearn.utils import Tags

from sketchrec.registry import METHOD_MODULES, configure_method, get_method
from sketchrec.sketch import Sketch
from sketchrec.step import Method, Parameters


class MethodEstimator(BaseEstimator):
    """A step's parameter is also a nested parameter of the estimator, such as `codebook__codeword_count`."""

    method: str
    parameters: Parameters | None
    symmetry: str | None

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        values = super().get_params(deep)
        if deep and self.method in METHOD_MODULES:
            for step in get_method(self.method).step_classes:
                defaults = {name: field.default for name, field in step.get_option_fields().items()}
                for name, value in (defaults | dict((self.parameters or {}).get(step.name, {}))).items():
                    values[f"{step.name}__{name}"] = value
        return values

    def set_params(self, **values: Any) -> Self:
        super().set_params(**{name: value for name, value in values.items() if "__" not in name})
        for name, value in values.items():
            step_name, is_nested, field_name = name.partition("__")
            if is_nested:
                if name not in self.get_params():
                    raise ValueError(f"method {self.method!r} has no parameter {name!r}")
                parameters = self.parameters or {}
                self.parameters = {
                    **parameters,
                    step_name: {**parameters.get(step_name, {}), field_name: value},
                }
        return self

    def build_method(self) -> Method:
        return configure_method(self.method, self.parameters or {})

    def resolve_symmetry(self, sketches: Sequence[Sketch]) -> str:
        """Return `symmetry` if it is set, else the symmetry that the manifests of all `sketches` state."""
        if self.symmetry not in (None, "none", "dihedral"):
            raise ValueError(f"symmetry is {self.symmetry!r}, expected 'none', 'dihedral' or None")
        stated = {sketch.manifest.symmetry for sketch in sketches if sketch.manifest}
        return self.symmetry or (stated.pop() if len(stated) == 1 else "none")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        return tags
