"""Storage of several equally shaped networks in one state."""

from collections.abc import Mapping, Sequence

import numpy as np

from sketchrec.neural.tape import Network
from sketchrec.step import StateLayout


def stack_networks(networks: Sequence[Network], prefix: str = "") -> dict[str, np.ndarray]:
    """Store an ensemble of equally shaped networks as the state entries `<prefix>network_<name>`."""
    return {
        f"{prefix}network_{name}": np.stack([network[name] for network in networks]) for name in networks[0]
    }


def stack_layout(layout: StateLayout, network_count: int) -> StateLayout:
    """Return the layout of `stack_networks`, given that of one network."""
    return {f"network_{name}": (dtype, (network_count, *axes)) for name, (dtype, axes) in layout.items()}


def unstack_networks(state: Mapping[str, np.ndarray], prefix: str = "") -> list[Network]:
    """Invert `stack_networks`. Other entries of `state` are ignored."""
    prefix += "network_"
    stacks = {key.removeprefix(prefix): state[key] for key in state if key.startswith(prefix)}
    return [dict(zip(stacks, arrays, strict=True)) for arrays in zip(*stacks.values(), strict=True)]
