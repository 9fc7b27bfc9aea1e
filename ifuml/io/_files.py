"""Access to input files, with every failure told in one line that names the file."""

import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..errors import InputError, MissingFileError, ReadError


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turn failures into a `ReadError`. Readers state a cause by raising `InputError`."""
    try:
        yield
    except (ReadError, MemoryError, Warning):
        raise
    except FileNotFoundError:
        raise MissingFileError(f"cannot read {path}: there is no such file") from None
    except Exception as error:  # on damaged files, the libraries raise errors of many types
        raise ReadError(f"cannot read {path}: {' '.join(_cause(error).split())}") from error


def _cause(error: Exception) -> str:
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, EOFError) or "truncated file" in str(error):
        return "it is truncated"
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    return f"it is damaged or truncated ({error})"


class InputFile:
    """A file that is opened anew for each read, so that no handle is held or shared."""

    def __init__(self, path: Path) -> None:
        status = path.stat()
        if stat.S_ISDIR(status.st_mode):
            raise InputError("it is a directory")
        if status.st_size == 0:
            raise InputError("it is empty")
        self.path = path
        self.size = status.st_size
        self._modified = status.st_mtime_ns

    @contextmanager
    def reading_again(self) -> Iterator[None]:
        """Guard a later read, which relies on the layout found when the file was opened."""
        with reading(self.path):
            status = self.path.stat()
            if (status.st_size, status.st_mtime_ns) != (self.size, self._modified):
                raise InputError("it has changed since it was opened")
            yield
