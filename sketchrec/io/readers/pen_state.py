"""The rows of a point table in which the pen touches the surface, and those at which a stroke starts."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sketchrec.io.delimited_text import normalize_column_name
from sketchrec.io.readers.record import RecordError
from sketchrec.io.readers.row_groups import Rows

DOWN_COLUMNS = (
    *("pen_down", "pendown", "is_pen_down", "is_down", "down", "pen_state", "penstate", "pen_status"),
    *("contact", "in_contact", "is_touching", "touching", "on_surface", "tip_switch", "is_drawing"),
)
UP_COLUMNS = ("pen_up", "penup", "is_pen_up", "pen_lift")
HOVER_COLUMNS = ("hover", "is_hover", "hovering", "is_hovering", "in_air")
END_COLUMNS = ("end_of_stroke", "stroke_end", "eos")
START_COLUMNS = ("start_of_stroke", "stroke_start", "new_stroke")
PRESSURE_COLUMNS = ("pressure", "pen_pressure", "tip_pressure", "normal_pressure", "force", "p")
# These may mean something else. Beside a stroke_id column, only their words count, not 0 and 1.
GENERIC_COLUMNS = (
    *("event", "event_type", "action", "phase", "type", "state", "status"),
    *("touch", "tip", "drawing", "button_status", "buttons", "button"),
)
# In order of preference.
PEN_COLUMNS = (
    *DOWN_COLUMNS,
    *HOVER_COLUMNS,
    *UP_COLUMNS,
    *END_COLUMNS,
    *START_COLUMNS,
    *PRESSURE_COLUMNS,
    "pen",
    *GENERIC_COLUMNS,
)

UNKNOWN, FALSE, TRUE, UP, DOWN, MOVE, HOVER = range(7)
WORDS = {
    FALSE: ("0", "0.0", "0,0", "false", "f", "no", "n", "off"),
    TRUE: ("1", "1.0", "1,0", "true", "t", "yes", "y", "on"),
    UP: ("up", "u", "end", "ended", "release", "released", "lift", "lifted", "cancel", "cancelled"),
    DOWN: ("down", "d", "start", "begin", "began", "press", "pressed", "contact", "touch", "draw", "drawing"),
    MOVE: ("move", "m", "moved", "drag", "dragged", "stationary"),
    HOVER: ("hover", "hovering", "hovermove", "hoverenter", "hoverexit", "air", "inair"),
}
CODES = {
    prefix + word: code
    for code, words in WORDS.items()
    for word in words
    for prefix in (("",) if code <= TRUE else ("", "pen", "pointer", "mouse", "touch", "action", "stylus"))
}
# Multiples of the median interval: a pause across which the pen jumps, and a pause wherever the pen is.
JUMP_GAP_RATIO = 5
LONG_GAP_RATIO = 25

type ErrorBuilder = Callable[[int, str], RecordError]


class PenState(NamedTuple):
    """Per row: whether it is ink, and whether a stroke starts there although the row before may be ink."""

    is_ink: np.ndarray
    is_start: np.ndarray


def find_pen_state(rows: Rows, build_error: ErrorBuilder) -> PenState | None:
    """Return the state from the first pen column that marks a hover row or a stroke boundary, if any does."""
    has_stroke_ids, unknown_error = "stroke_id" in rows, None
    for name in filter(rows.__contains__, PEN_COLUMNS):
        cells = rows[name].tolist()
        convert_cell = convert_pressure if name in PRESSURE_COLUMNS else convert_word
        code_by_cell = {cell: convert_cell(str(cell)) for cell in set(cells)}
        codes = np.array([code_by_cell[cell] for cell in cells])
        if has_stroke_ids and name in PRESSURE_COLUMNS:
            codes[codes == UNKNOWN] = TRUE
        if (codes == UNKNOWN).any():
            if len(set(map(str, code_by_cell))) > 1 and not has_stroke_ids and not unknown_error:
                index = int((codes == UNKNOWN).argmax())
                expected = "a number" if name in PRESSURE_COLUMNS else "1 or 0, or down, move or up"
                unknown_error = build_error(index, f"{name} is {cells[index]!r:.40}, not {expected}")
            continue
        is_flag = (codes <= TRUE).all()
        if is_flag and has_stroke_ids and name in GENERIC_COLUMNS:
            continue
        state = convert_flags(name, codes == TRUE) if is_flag else convert_events(codes)
        if not state.is_ink.any():
            # A mouse or a finger reports the pressure 0.
            if name in (*DOWN_COLUMNS, *UP_COLUMNS, *HOVER_COLUMNS):
                raise build_error(0, f"the column {name} says that the pen is up in every row")
        elif is_flag and may_mark_stroke_ends(name, codes == TRUE):
            if not has_stroke_ids:
                raise build_error(
                    int((codes == TRUE).argmax()),
                    f"{name} = 1 may mark the last point of a stroke; rename the column to end_of_stroke "
                    f"if it does, and to {'hover' if name in UP_COLUMNS else 'contact'} if it does not",
                )
        elif not state.is_ink.all() or state.is_start[1:].any():
            return state
    if unknown_error:
        raise unknown_error
    return None


def convert_word(cell: str) -> int:
    return CODES.get(cell.strip().lower()) or CODES.get(
        normalize_column_name(cell).replace("_", "") if cell[:1].isalpha() else "", UNKNOWN
    )


def convert_pressure(cell: str) -> int:
    try:
        pressure = float(cell.replace(",", ".").rstrip("% "))
    except ValueError:
        return UNKNOWN
    return TRUE if pressure > 0 else FALSE if pressure <= 0 else UNKNOWN


def convert_flags(name: str, flags: np.ndarray) -> PenState:
    if name in (*END_COLUMNS, *START_COLUMNS):
        return PenState(np.ones_like(flags), np.roll(flags, 1) if name in END_COLUMNS else flags)
    return PenState(~flags if name in (*UP_COLUMNS, *HOVER_COLUMNS) else flags, np.zeros_like(flags))


def may_mark_stroke_ends(name: str, flags: np.ndarray) -> bool:
    """Whether a column looks like that of the "stroke-3" format: isolated ones, also in the last row."""
    is_ambiguous = name in (*UP_COLUMNS, "pen", "pen_state", "penstate", "pen_status", "state", "p")
    return bool(is_ambiguous and flags[-1] and not flags[0] and not (flags[1:] & flags[:-1]).any())


def convert_events(codes: np.ndarray) -> PenState:
    """Without MOVE, the codes are states. With it, they are events, and a stroke runs from DOWN to UP."""
    is_down = (codes == DOWN) | (codes == TRUE)
    if not (codes == MOVE).any():
        return PenState(is_down, np.zeros_like(is_down))
    is_held = is_down[np.maximum.accumulate(np.where(codes == MOVE, 0, np.arange(len(codes))))]
    return PenState(is_held | (np.append(False, is_held[:-1]) & (codes == UP)), is_down)


def find_time_gap(points: np.ndarray, times: np.ndarray) -> int | None:
    """Return the index of the first point before which the pen may have been lifted."""
    intervals, steps = np.diff(times), np.hypot(*np.diff(points, axis=0).T)
    if not (intervals > 0).any():
        return None
    usual_interval = np.quantile(intervals[intervals > 0], 0.5, method="lower")
    is_pause = intervals > JUMP_GAP_RATIO * usual_interval
    # After a pause within a stroke, the pen starts slowly.
    is_gap = (is_pause & (steps > np.median(steps[~is_pause]))) | (intervals < -usual_interval)
    is_gap |= (intervals > LONG_GAP_RATIO * usual_interval) & (steps > 0)
    return int(is_gap.argmax()) + 1 if is_gap.any() else None
