"""`fuzzyseg.read`."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

from fuzzyseg.errors import InputError
from fuzzyseg.image.container import Image
from fuzzyseg.io.channels import choose_channels, combine_channels
from fuzzyseg.io.limits import MAX_PIXELS
from fuzzyseg.io.sources import Source, sources_at

PathLike = str | os.PathLike[str]


def read(
    path: PathLike | Sequence[PathLike],
    *,
    stack: bool = False,
    channels: Sequence[int | str] | None = None,
    max_pixels: int = MAX_PIXELS,
) -> Image:
    """Read an image as a viewer shows it, with its geometry.

    Parameters
    ----------
    path
        A file, a folder that holds one DICOM series, or a list of co-registered inputs, which
        become the channels of one image on the grid of the first.
    stack
        Read a folder's files as the slices of one volume, in natural order.
    channels
        The channels to keep, by name or by number. The first is 1, as in ImageJ.
    max_pixels
        Refuse, from its header, an input with more pixels than this.

    Examples
    --------
    >>> image = read("sample_images/scan.png")
    >>> image.data.ndim, image.channel_axis
    (2, None)
    """
    paths = [path] if isinstance(path, str | os.PathLike) else list(path)
    if not paths:
        raise InputError("the list of files to read is empty")
    images = [one_source(each, stack).read(max_pixels=max_pixels) for each in paths]
    image = combine_channels(images) if len(images) > 1 else images[0]
    return image if channels is None else choose_channels(image, channels)


def one_source(path: PathLike, stack: bool = False) -> Source:
    """Return the input at `path`, which must be the only one there."""
    found = sources_at(path, stack)
    series = [source for source in found if source.kind == "series"]
    if len(series) > 1:
        raise InputError(
            f"{Path(path)} holds {len(series)} DICOM series; move each to its own folder, "
            "or choose from fuzzyseg.io.sources_in(folder)"
        )
    if len(found) > 1 and not series:
        raise InputError(
            f"{Path(path)} holds {len(found)} images; name one, or read them as the slices of "
            "one volume with --stack"
        )
    return found[0]
