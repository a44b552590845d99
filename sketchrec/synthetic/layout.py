"""Random ladder circuits, as branches between points x + iy in units of the symbol size."""

from typing import NamedTuple

import numpy as np

SOURCE_LABELS = ("ac-source", "battery", "current-source")
COMPONENT_LABELS = ("capacitor", "diode", "inductor", "resistor")


class Branch(NamedTuple):
    """A connection from `start` to `stop`.

    `label` is the symbol on it, or None for a plain wire. A branch with `is_open` ends in its symbol.
    """

    start: complex
    stop: complex
    label: str | None
    is_open: bool = False


def generate_ladder(generator: np.random.Generator) -> list[Branch]:
    """Return the branches of a circuit with two or three meshes, a source and usually a ground."""
    mesh_count = int(generator.integers(2, 4))
    x = np.cumsum(generator.uniform(2.1, 2.9, mesh_count + 1))
    top = (x + 1j).tolist()
    bottom = (x + 1j * generator.uniform(3.2, 3.9)).tolist()
    # Drawing without replacement keeps the classes balanced in a small corpus.
    components = generator.permutation(COMPONENT_LABELS).tolist() * 3

    def choose_label(probability: float) -> str | None:
        return components.pop() if generator.random() < probability else None

    branches = [Branch(bottom[0], top[0], SOURCE_LABELS[generator.integers(len(SOURCE_LABELS))])]
    for index in range(mesh_count):
        label = choose_label(0.7)
        if index == mesh_count - 1 and generator.random() < 0.35:
            rung_label = SOURCE_LABELS[generator.integers(len(SOURCE_LABELS))]
        else:
            rung_label = components.pop()
        branches.append(Branch(top[index], top[index + 1], label))
        branches.append(Branch(top[index + 1], bottom[index + 1], rung_label))
    for index in range(mesh_count, 0, -1):
        branches.append(Branch(bottom[index], bottom[index - 1], choose_label(0.08)))
    if generator.random() < 0.7:
        node = bottom[generator.integers(mesh_count + 1)]
        branches.append(Branch(node, node + 1.5j, "ground", is_open=True))
    return branches
