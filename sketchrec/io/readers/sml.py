"""HHreco SML: `type` elements of `example` elements, whose strokes are lists of "x y time"."""

from collections.abc import Iterator

from sketchrec.io.readers.record import InkFile, Reader, Record, RecordError, capture_error
from sketchrec.io.readers.trace_grammar import TraceSyntaxError, remove_empty_traces, tokenize_traces
from sketchrec.io.readers.xml_document import Element, get_position, stream_elements

ROOT_NAMES = ("MSTrainingModel", "SSTrainingModel", "TrainingModel")


def read_records(file: InkFile) -> Iterator[Record | RecordError]:
    for example in stream_elements(file, "{*}example"):
        yield capture_error(get_position(example), convert_example, example)


def convert_example(example: Element) -> Record:
    # An example of the single-stroke format holds its points itself.
    strokes = [example] if example.get("points") is not None else list(example.iter("{*}stroke"))
    texts = [stroke.get("points") for stroke in strokes]
    if None in texts:
        raise RecordError("the stroke has no points attribute", get_position(strokes[texts.index(None)]))
    try:
        text = "\0".join(texts).replace(",", " ").encode()
        tokens = tokenize_traces(text, max(len(strokes), 1), is_decimal_only=True)
    except TraceSyntaxError as error:
        raise RecordError(str(error), get_position(strokes[error.trace_index])) from None
    value_offsets = tokens.point_offsets[tokens.trace_offsets]
    for stroke, value_offset in zip(strokes, value_offsets[1:].tolist(), strict=False):
        if value_offset % 3:
            raise RecordError(
                "the points of the stroke are not triples of x, y and time", get_position(stroke)
            )
    rows = tokens.values[: value_offsets[-1]].reshape(-1, 3)
    # The label "-" marks a negative example, whose class is unknown.
    label = "" if example.get("label") == "-" else example.getparent().get("name", "").strip()
    return Record(
        rows[:, :2].copy(), remove_empty_traces(value_offsets // 3), rows[:, 2].copy(), [(label, None)]
    )


READER = Reader("sml", lambda head: head.root_name in ROOT_NAMES, read_records, (".sml",))
