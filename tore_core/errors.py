"""Errors that a user can cause. Each message is one sentence that says what to do."""


class ToreError(Exception):
    """Bad input of any kind."""


class ParameterError(ToreError, ValueError):
    """A value outside what a parameter or argument allows."""


class ReadError(ToreError):
    """A file that cannot be read as a recording."""


class WriteError(ToreError):
    """An output that cannot be written."""


class ModelError(ToreError):
    """A model or its card is missing, damaged or of the wrong shape."""


class UnreadableModelError(ModelError):
    """One of its files is missing or not whole, as it may be for a moment while it is written."""
