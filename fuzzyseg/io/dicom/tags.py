"""Parse a file's tags, and leave its pixels on disk.

Parsing is most of the cost of reading a series, so what was parsed to sort a folder into series is
handed on, once, to the read that follows.
"""

from __future__ import annotations

from pathlib import Path

import pydicom

_MOST_KEPT = 1000
_kept: dict[tuple[Path, int, int], pydicom.Dataset] = {}


def parse_tags(path: Path, *, keep: bool = False) -> pydicom.Dataset:
    status = path.stat()
    key = (path.absolute(), status.st_mtime_ns, status.st_size)
    tags = _kept.pop(key, None)
    if tags is None:
        tags = pydicom.dcmread(path, defer_size=4096, force=True)
    # A deflated file has no pixels on disk to come back for: it is held whole.
    is_light = tags.file_meta.get("TransferSyntaxUID") != pydicom.uid.DeflatedExplicitVRLittleEndian
    if keep and is_light and len(_kept) < _MOST_KEPT:
        _kept[key] = tags
    return tags


def forget_tags() -> None:
    _kept.clear()


def is_meant_as_image(tags: pydicom.Dataset) -> bool:
    """Tell an image that was cut off within its header from a report or a directory."""
    kind = object_kind(tags)
    return not kind or "Image Storage" in kind


def object_kind(tags: pydicom.Dataset) -> str:
    kind = tags.get("SOPClassUID") or tags.file_meta.get("MediaStorageSOPClassUID")
    return str(kind.name) if kind else ""
