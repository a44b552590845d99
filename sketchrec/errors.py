"""The exception type for errors that the user can correct."""


class InputError(ValueError):
    """A corpus, manifest, model file or parameter is invalid. The message names the file and the cause."""
