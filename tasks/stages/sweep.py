"""The stage that collects the scores of a parameter sweep into one table."""

from functools import cached_property

import luigi
import orjson
import pyarrow as pa
from luigi.freezing import recursively_unfreeze
from luigi.parameter import ParameterVisibility

from sketchrec.utils.text_table import format_columns
from tasks.runs.plan import Plan
from tasks.stages.base import SingleArtifactStage, get_artifact_names
from tasks.stages.metrics import ComputeMetrics
from tasks.storage.artifact import Artifact, write_table
from tasks.storage.keys import CacheKey
lazy from sketchrec.metrics.comparison import get_headline_scores

SWEEP_NAME = "sweep.parquet"


class CompareVariants(SingleArtifactStage):
    """`combinations` are the parameter values of each variant. `swept` are the (step, parameter) pairs."""

    # Only `ParameterSweep` runs it, so it has no command.
    _visible_in_registry = True
    combinations = luigi.ListParameter(visibility=ParameterVisibility.HIDDEN)
    swept = luigi.ListParameter()

    @cached_property
    def variants(self) -> list[Plan]:
        parameters = recursively_unfreeze(self.combinations)
        return [self.plan.model_copy(update={"parameters": values}) for values in parameters]

    def requires(self) -> list[ComputeMetrics]:
        return [ComputeMetrics(variant) for variant in self.variants]

    def get_cache_key(self) -> CacheKey:
        values = [self.get_swept_values(variant) for variant in self.variants]
        return CacheKey(
            "sweep", (__name__,), {"values": values}, {"metrics": get_artifact_names(self.requires())}
        )

    def get_swept_values(self, variant: Plan) -> dict[str, object]:
        parameters = variant.parameters
        return {f"{step}.{parameter}": parameters[step][parameter] for step, parameter in self.swept}

    def build_artifact(self, artifact: Artifact) -> None:
        rows = []
        for variant, stage in zip(self.variants, self.requires(), strict=True):
            metrics = orjson.loads((stage.artifact.path / "metrics.json").read_bytes())
            for method, scores in get_headline_scores(metrics).items():
                intervals = (metrics["classification"] | metrics["detection"])[method]["intervals"]
                low, high = intervals[next(iter(scores))] or (None, None)
                bounds = {"interval_low": low, "interval_high": high}
                rows.append({"method": method, **self.get_swept_values(variant), **scores, **bounds})
        names = dict.fromkeys(name for row in rows for name in row)
        table = pa.table({name: [row.get(name) for row in rows] for name in names}).sort_by("method")
        with artifact.create(
            self.plan.build_record(self.cache_key, get_artifact_names(self.requires()))
        ) as directory:
            write_table(table, directory / SWEEP_NAME)

    def format_table(self) -> str:
        table = self.artifact.read_table(SWEEP_NAME)
        rows = [
            [
                "" if value is None else str(value) if index <= len(self.swept) else f"{value:.4f}"
                for index, value in enumerate(row.values())
            ]
            for row in table.to_pylist()
        ]
        title = "Synthetic scores" if self.plan.manifest.synthetic else "Scores"
        columns = format_columns([table.column_names, *rows])
        return f"{title}; the 95% interval is that of the first score\n{columns}"

    def __repr__(self) -> str:
        return self.task_family
