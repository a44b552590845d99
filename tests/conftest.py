from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_directory():
    """The directory with the real corpora. Tests that request it are skipped where it is absent."""
    directory = Path(__file__).resolve().parents[2] / "shared"
    if not (directory / "corpora").is_dir():
        pytest.skip("../shared is absent")
    return directory
