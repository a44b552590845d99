"""The text of docs/stages.md. `python -m pipeline.stage_reference` prints it."""

from collections.abc import Iterator

from sketchrec.registry import METHOD_MODULES, get_method
from tasks.stages.steps import FIT_STAGES, TRANSFORM_STAGES

INTRODUCTION = """\
# Stages

An [entry task](operations.md#tasks) resolves its options to a plan, and yields one Luigi task per stage.
A stage runs its folds or sketches in parallel on Dask, and stores [artifacts](artifacts.md).

```mermaid
flowchart LR
    IngestFiles --> SplitFolds --> methods([the stages of each method]) --> WritePredictions
    methods --> EvaluateLearningCurve --> WritePredictions
    IngestFiles --> ApplyModel --> WritePredictions
    IngestFiles --> WriteStrokes
    WritePredictions --> ComputeMetrics --> RenderReport
    ComputeMetrics --> CompareVariants
```

`FullEvaluation` takes the path through `SplitFolds`, and `RecognizeCorpus` the one through `ApplyModel`.
Only `ParameterSweep` runs `CompareVariants`. Every other stage can be run by name, with the options of
`FullEvaluation` or, for `ApplyModel`, of `RecognizeCorpus`. It builds what it needs, publishes nothing, and
prints its artifacts: one per fold where folds differ.

```sh
luigi --module pipeline BuildCodebook --codebook-codeword-count 50
```

The graphs below show each task family over the name of its artifacts, which `sketchrec inspect` takes.
`python -m pipeline.stage_reference` generates this page from the steps.
"""


def format_graph(method: str) -> Iterator[str]:
    for name, step in get_method(method).steps.items():
        nodes = [
            f'{families[name].task_family}["{families[name].task_family}<br>{name}{suffix}"]'
            for families, suffix in ((FIT_STAGES, ".fit"), (TRANSFORM_STAGES, ""))
            if name in families
        ]
        # An input of another input is upstream already.
        indirect = {
            upstream.name
            for input_name in step.list_all_inputs()
            for upstream in get_method(method).get_lineage([input_name])[:-1]
        }
        inputs = [
            TRANSFORM_STAGES[name].task_family for name in step.list_all_inputs() if name not in indirect
        ]
        yield f"    {' & '.join(inputs) or 'SplitFolds'} --> {' --> '.join(nodes)}"


def format_reference() -> str:
    lines = [INTRODUCTION]
    for method in METHOD_MODULES:
        lines += [f"## [{method}](methods/{method}.md)", "", "```mermaid", "flowchart TD"]
        lines += [*format_graph(method), "```", ""]
    return "\n".join(lines)


if __name__ == "__main__":
    print(format_reference(), end="")
