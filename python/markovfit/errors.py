"""The exceptions of the package. Each is also the built-in one that fits."""


class Error(Exception):
    """The base of all of them."""


class InputError(Error, ValueError):
    """Traces, a file or an option cannot be used. The message names the place and the cause."""


class ModelError(InputError):
    """Numbers that make no model, or a fault in a PRISM program or property."""


class FileError(Error, OSError):
    """A file could not be read or written."""


class MissingFileError(FileError, FileNotFoundError):
    """A file or its folder does not exist."""


class TooLargeError(Error, MemoryError):
    """A job is past a limit, or too large for the memory."""


class FitError(Error, RuntimeError):
    """Learning broke down numerically."""
