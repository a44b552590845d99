"""Points on straight lines and curves at which a stroke may pass from a symbol into other ink."""

import numpy as np
lazy from scipy.spatial import KDTree

# A cut is at least this far from every other cut and corner, in length units.
MINIMUM_SPACING = 0.14
# A piece between corners gets leads if it is this many lead lengths long.
LEAD_FACTOR = 4.0


def find_smooth_cuts(
    points: np.ndarray,
    offsets: np.ndarray,
    is_corner: np.ndarray,
    contact_distance: float,
    lead_length: float,
) -> list[int]:
    """Return the points where another stroke ends on a stroke, or where a symbol's lead may end.

    `is_corner` flags the ends of each stroke too.
    """
    positions = np.cumsum(np.hypot(*np.diff(points, axis=0, prepend=points[:1]).T))
    corners = np.flatnonzero(is_corner)
    strokes = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
    ends = np.concatenate([offsets[:-1], offsets[1:] - 1])
    distances, nearest = KDTree(points[ends]).query(points, distance_upper_bound=contact_distance)
    contacts = np.flatnonzero(distances < contact_distance)
    contacts = contacts[strokes[ends[nearest[contacts]]] != strokes[contacts]]
    contacts = contacts[np.argsort(distances[contacts], kind="stable")]

    lengths = np.diff(positions[corners])
    is_long = (lengths > LEAD_FACTOR * lead_length) & (np.diff(strokes[corners]) == 0)
    # A lead adjoins a short piece of the same stroke, as the first peak of a resistor is.
    is_short = (lengths < 2 * lead_length) & (np.diff(strokes[corners]) == 0)
    lead_ends = [
        positions[corners[1:-1][is_short[:-1] & is_long[1:]]] + lead_length,
        positions[corners[1:-1][is_long[:-1] & is_short[1:]]] - lead_length,
    ]
    candidates = np.concatenate([contacts, positions.searchsorted(np.concatenate(lead_ends))])
    following = corners.searchsorted(candidates)
    gaps = np.minimum(
        positions[corners[following]] - positions[candidates],
        positions[candidates] - positions[corners[following - 1]],
    )
    cuts: dict[int, int] = {}
    for index in candidates[gaps > MINIMUM_SPACING].tolist():
        cell = int(positions[index] / MINIMUM_SPACING)
        if cuts.keys().isdisjoint((cell - 1, cell, cell + 1)):
            cuts[cell] = index
    return list(cuts.values())
