"""Logs of the $1, $N and $P recognizers: a `Gesture` of `Point` elements, optionally in strokes."""

import re
from collections.abc import Iterator

import numpy as np

from sketchrec.io.readers.record import InkFile, NotInkError, Reader, Record, RecordError, build_record
from sketchrec.io.readers.xml_document import Element, get_position, parse_document


def read_records(file: InkFile) -> Iterator[Record]:
    gesture = parse_document(file.read_document())
    if gesture.find(".//{*}Point") is None and gesture.get("NumPts") is None:
        raise NotInkError
    strokes = [parse_points(parent) for parent in (gesture, *gesture.iter("{*}Stroke"))]
    record = build_record([points for points in strokes if len(points)])
    if not len(record.points) and gesture.get("NumPts") != "0":
        raise RecordError("the Gesture has no Point of its own or in a Stroke", get_position(gesture))
    record.groups = [(parse_label(gesture.get("Name", "").strip(), gesture.get("Number", "").strip()), None)]
    record.writer_id = (gesture.get("Subject") or gesture.get("User") or "").strip() or None
    yield record


def parse_points(parent: Element) -> np.ndarray:
    """Return the rows (x, y, t) of the children of an element. Loggers write their locale's decimal mark."""
    values = []
    for point in parent.iterchildren("{*}Point"):
        x, y, t = point.get("X", ""), point.get("Y", ""), point.get("T") or "nan"
        try:
            values += [float(x.replace(",", ".")), float(y.replace(",", ".")), float(t.replace(",", "."))]
        except ValueError:
            reason = f"the Point X={x!r:.40} Y={y!r:.40} T={point.get('T', '')!r:.40} is not numeric"
            raise RecordError(reason, get_position(point)) from None
    return np.array(values).reshape(-1, 3)


def parse_label(name: str, number: str) -> str:
    """Remove the example number from a name: "vee03" and "vee~03" give "vee", and "503" gives "5"."""
    if "~" in name.lstrip("~"):
        return name.rpartition("~")[0]
    suffixes = [number.zfill(2), number] if number.isdecimal() else []
    label = next((name.removesuffix(suffix) for suffix in suffixes if name.endswith(suffix)), None)
    if label is None:
        # The loggers write at least two digits. In a name of digits only, the others are the class.
        label = name[:-2] if name.isdecimal() else name.rstrip("0123456789")
    return (label[:-1] if re.search(r".[-_ ]$", label) else label) or name


READER = Reader("gesture-xml", lambda head: head.root_name == "Gesture", read_records)
