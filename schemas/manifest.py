"""The corpus manifest. docs/corpora.md describes each key."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator


def wrap_string(value: object) -> object:
    return [value] if isinstance(value, str) else value


def convert_flag(value: object) -> object:
    """`true` stands for the glob that matches every path, and `false` for none."""
    return ["**"] * value if isinstance(value, bool) else value


def validate_pattern(pattern: str) -> str:
    try:
        group_count = re.compile(pattern).groups
    except re.PatternError as error:
        raise ValueError(f"{pattern!r} is not a regular expression: {error}") from error
    if not group_count:
        raise ValueError(f"{pattern!r} has no capturing group")
    return pattern


Text = Annotated[str, Field(min_length=1)]
# One string stands for a list of one.
TextList = Annotated[tuple[Text, ...], BeforeValidator(wrap_string)]
PathPattern = Annotated[str, AfterValidator(validate_pattern)]


class ManifestTable(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Split(ManifestTable):
    """Glob patterns on the source path that replace folds."""

    train: TextList = ()
    validation: TextList = ()
    test: TextList = ()


class GitSource(ManifestTable):
    """A pinned commit. The manifest's `path` is then a directory of that repository."""

    url: Text
    commit: str = Field(pattern="^[0-9a-f]{40}$")


class Manifest(ManifestTable):
    """Where a corpus is, how its ink is labelled, and how it is evaluated."""

    path: Text
    git: GitSource | None = None
    credit: str | None = None
    terms: str | None = None
    synthetic: bool = False

    include: TextList = ()
    writer_pattern: PathPattern | None = None
    label_pattern: PathPattern | None = None
    annotations: TextList = ()
    corrections: TextList = ()
    reviewed: Annotated[TextList, BeforeValidator(convert_flag)] = ()
    label_map: dict[str, Text] = {}
    background_labels: TextList = ()
    y_axis: Literal["down", "up"] = "down"
    box_margin: float = Field(default=0.0, ge=0, allow_inf_nan=False)

    symmetry: Literal["none", "dihedral"] = "none"
    fold_count: int | None = Field(default=None, ge=2)
    split: Split | None = None

    @model_validator(mode="after")
    def validate_protocol(self) -> Manifest:
        if self.split and self.fold_count:
            raise ValueError("fold_count and [split] exclude each other")
        if self.split and not (self.split.train or self.split.test):
            raise ValueError("[split] needs train or test patterns")
        return self
