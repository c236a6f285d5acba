"""Exceptions. Each has the engine's sentence, and its word for the cause as `code`."""

import inspect
import warnings


class Error(Exception):
    """Anything that the engine or a server refused."""

    code = "failed"


class InvalidError(Error, ValueError):
    """An argument or an input is wrong."""

    code = "invalid"


class ClosedError(Error, ValueError):
    """The world or the store has been closed."""

    code = "closed"


class NotFoundError(Error, LookupError):
    """There is no such entity, component, tick or name."""

    code = "not_found"


class ExistsError(Error):
    """The name is taken."""

    code = "exists"


class MismatchError(Error):
    """Two declarations or two states disagree."""

    code = "mismatch"


class LimitError(Error):
    """Past a documented limit, a quota, or the memory that there is."""

    code = "limit"


class BusyError(Error):
    """Not allowed now: the world is running, or another process holds the folder."""

    code = "busy"


class ReadOnlyError(Error):
    """A snapshot, a stored tick or a column that is only read cannot be written."""

    code = "read_only"


class StorageError(Error):
    """The disk refused, or what it holds is damaged."""

    code = "io"


class StoppedError(Error):
    """A Stopper, or someone else on a server, ended the call. A tick under way was undone."""

    code = "stopped"


class ForbiddenError(Error):
    """The server did not accept the token, or its roles do not allow this."""

    code = "forbidden"


_CLASSES: dict[str, type[Error]] = {each.code: each for each in Error.__subclasses__()} | {
    "no_memory": LimitError,
    "quota": LimitError,
    "corrupt": StorageError,
    "disk_full": StorageError,
    "unauthorized": ForbiddenError,
}


class CallError(Error):
    """The function of an outside call raised. `kind` is the name of that exception's class."""

    kind = ""


def from_code(code: str, message: str) -> Error:
    """The exception for one of the engine's statuses."""
    error = _CLASSES.get(code, Error)(message)
    error.code = code
    return error


def warn(message: str) -> None:
    """A UserWarning, at the line of the program that called the package."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, stacklevel=level)
