from copy import deepcopy

import numpy as np

from sketchrec.io.models.migration import migrate_format_1


def test_migration_completes_known_steps_and_leaves_its_arguments_and_other_steps_unchanged():
    parameters = {"window_refinement": {"mode": "none"}, "nearest_mean": {"exponent": 2.0}}
    states = {"windows": {"padding": np.array(0.5)}}
    originals = deepcopy((parameters, states))
    new_parameters, new_states = migrate_format_1("window", parameters, states)
    assert (parameters, states) == originals
    assert new_parameters["nearest_mean"] == {"exponent": 2.0}
    assert new_parameters["window_refinement"]["mode"] == "none"
    assert new_parameters["window_refinement"]["constants"]["view_scale"] == 1.4
    assert (new_states["windows"]["padding"], new_states["windows"]["point_spacing"]) == (0.5, 1 / 48)
