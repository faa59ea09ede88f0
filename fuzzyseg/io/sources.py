"""Find the inputs in a folder: image files, DICOM series and stacks of slices."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from fuzzyseg.errors import InputError
from fuzzyseg.io import formats
from fuzzyseg.io.failures import explained
from fuzzyseg.io.limits import MAX_PIXELS, check_size

if TYPE_CHECKING:
    from fuzzyseg.image.container import Image
    from fuzzyseg.io.base import Header, Opened
    from fuzzyseg.io.raw import RawLayout

# DICOM files are named freely, so any extension but these is worth a look inside.
_NOT_IMAGES = re.compile(
    r"\.(bval|bvec|cfg|csv|ctbl|db|docx?|exe|gz|html?|ini|json|log|m|mat|md|mov|mp4|npz|pdf|pptx?"
    r"|py|raw|roi|svg|tmp|toml|tsv|txt|xlsx?|xml|ya?ml|zip|zraw|bak|part|crdownload)$",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Source:
    """One input, not yet read.

    Attributes
    ----------
    path
        The file, or the folder of a series or stack. Several series may share one folder.
    files
        Every file that holds part of the image.
    stem
        A name for its outputs.
    raw
        The layout of a file that has no header.
    """

    path: Path
    files: tuple[Path, ...]
    stem: str
    kind: Literal["file", "series", "stack"] = "file"
    raw: RawLayout | None = None

    def peek(self) -> Header:
        """Return the shape and dtype from the header alone, whatever the size."""
        with self._open() as opened:
            return opened.header

    def read(
        self,
        *,
        channels: Sequence[int | str] | None = None,
        max_pixels: int = MAX_PIXELS,
        as_stored: bool = False,
    ) -> Image:
        """Decode the image, as `fuzzyseg.read` does. `as_stored` skips palettes and inversion."""
        from fuzzyseg.io.channels import choose_channels

        with self._open() as opened:
            check_size(self.path, opened.header, max_pixels)
            image = ((as_stored and opened.load_stored) or opened.load)()
        data = image.data
        if data.dtype.kind not in "buif":
            raise InputError(f"{self.path} holds {data.dtype.name} values; save their magnitude")
        data = data.astype(data.dtype.newbyteorder("="), copy=False)
        image = replace(image, data=data, paths=(self.path,))
        return image if channels is None else choose_channels(image, channels)

    @contextmanager
    def _open(self) -> Iterator[Opened]:
        with explained(self.path):
            if self.raw is not None:
                from fuzzyseg.io.raw import open_raw

                opening = open_raw(self.path, self.raw)
            elif self.kind == "series":
                from fuzzyseg.io.dicom import open_series

                opening = open_series(self.path, self.files)
            elif self.kind == "stack":
                from fuzzyseg.io.stack import open_stack

                opening = open_stack(self.path, [_file_source(file) for file in self.files])
            else:
                opening = formats.module_of(formats.format_of(self.path)).open_file(self.path)
            with opening as opened:
                yield opened


def sources_at(path: str | os.PathLike[str], stack: bool = False) -> list[Source]:
    """Return the inputs that a path names. A file counts whatever its name; none is an error."""
    path = Path(path)
    with explained(path):
        path.stat()
    if not path.is_dir() or formats.is_zarr(path):
        return [_file_source(path)]
    if found := sources_in(path, stack):
        return found
    raise InputError(f"{path} holds no images; name the folder that holds the files themselves")


def sources_in(folder: str | os.PathLike[str], stack: bool = False) -> list[Source]:
    """Return the inputs directly in a folder, in natural order.

    With `stack`, its files are the slices of one volume. A DICOM series is one input either way.
    """
    folder = Path(folder)
    with explained(folder), os.scandir(folder) as entries:
        files = [
            Path(one.path)
            for one in entries
            if one.name[0] != "." and (one.is_file() or one.name.lower().endswith(".zarr"))
        ]
    return sources_among(folder, files, stack)


def sources_among(folder: Path, files: Iterable[Path], stack: bool = False) -> list[Source]:
    """Return the inputs among some of a folder's files, as `sources_in` does among all."""
    singles: list[Path] = []
    dicoms: list[Path] = []
    for file in sorted(files, key=natural_order):
        known = formats.format_by_name(file)
        if formats.split_name(file)[1].startswith(".img"):
            if formats.companions(file):
                continue  # Its header file stands for the pair.
            known = None
        if known is None and not _NOT_IMAGES.search(file.name):
            with suppress(OSError):
                known = formats.format_by_content(file)
        if known:
            (dicoms if known is formats.DICOM else singles).append(file)
    name = folder.resolve().name or "volume"
    series = []
    if dicoms:
        from fuzzyseg.io.dicom.series import group_series

        groups, loose = group_series(dicoms)
        if stack and not groups:  # Some anonymisers give each slice a series of its own.
            groups, loose = group_series(dicoms, as_one=True)
        singles = sorted(singles + loose, key=natural_order)
        for label, members in groups.items():
            stem = name if len(groups) == 1 else f"{name}_{label}"
            series.append(Source(folder, members, stem, "series"))
    if stack and len(singles) > 1 and not series:
        return [Source(folder, tuple(singles), name, "stack")]
    return series + [_file_source(file) for file in singles]


def natural_order(path: Path) -> tuple[list[str | int], str]:
    """Sort key that puts slice_2 before slice_10."""
    parts = re.split(r"([0-9]+)", path.name.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], path.name


def _file_source(path: Path) -> Source:
    stem, _ = formats.split_name(path)
    return Source(path, (path, *formats.companions(path)), stem)
