"""Turn whatever a format library raises, warns or logs into one line for the user."""

from __future__ import annotations

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from fuzzyseg.errors import InputError

_logged: ContextVar[list[logging.LogRecord] | None] = ContextVar("logged", default=None)


def _hold_back(record: logging.LogRecord) -> bool:
    if (records := _logged.get()) is not None:
        records.append(record)
    return records is None


for _name in ("imagecodecs", "nibabel.global", "pydicom", "tifffile"):
    logging.getLogger(_name).addFilter(_hold_back)


def logged_messages() -> list[str]:
    """Return what the libraries have logged so far within `explained`."""
    return [record.getMessage() for record in _logged.get() or ()]


def damaged(path: Path, detail: object) -> InputError:
    """Return the error for a file that cannot be decoded."""
    words = " ".join(str(detail).split())[:160] or type(detail).__name__
    return InputError(f"{path} is truncated or damaged ({words}); copy or export it again")


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Within the block, libraries are silent, and their failures are InputErrors naming `path`."""
    token = _logged.set([])
    try:
        with warnings.catch_warnings():
            # These remark on harmless oddities of real files, and may quote patient tags.
            warnings.filterwarnings("ignore", module="PIL|imageio|nibabel|nrrd|pydicom|tifffile")
            yield
    except InputError:
        raise
    except MemoryError:
        raise InputError(f"{path} does not fit in free memory; crop it or free some") from None
    except (FileNotFoundError, NotADirectoryError) as error:
        raise InputError(f"{error.filename or path} does not exist; check the path") from error
    except PermissionError as error:
        raise InputError(f"{path} cannot be read: permission denied") from error
    except Exception as error:  # Decoders raise every kind of exception on bad bytes.
        raise damaged(path, error) from error
    finally:
        _logged.reset(token)
