"""What a TIFF's samples mean: gray, inverted gray, a palette, RGB or CMYK, and alpha."""

from __future__ import annotations

from pathlib import Path

import numpy as np
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, TiffPage

from fuzzyseg.arrays import Array
from fuzzyseg.errors import InputError
from fuzzyseg.image.container import Image
from fuzzyseg.io.samples import from_picture, is_gray_palette, mask_or_none, rescaled

_GRAY = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE, PHOTOMETRIC.PALETTE)
_COLOUR = (PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR, PHOTOMETRIC.SEPARATED)
_ALPHA = {EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA}
# Their decoders turn YCbCr into RGB.
_JPEG = (COMPRESSION.JPEG, COMPRESSION.OJPEG, COMPRESSION.APERIO_JP2000_YCBC)


def check_photometric(path: Path, page: TiffPage) -> None:
    is_raw_ycbcr = page.photometric == PHOTOMETRIC.YCBCR and page.compression not in _JPEG
    if is_raw_ycbcr or page.photometric not in _GRAY + _COLOUR:
        name = getattr(page.photometric, "name", page.photometric)
        raise InputError(f"{path} stores its colours as {name}; save it as RGB or gray")


def has_palette(page: TiffPage) -> bool:
    # In ImageJ a palette is only a way to display the measured values.
    return page.photometric == PHOTOMETRIC.PALETTE and not page.is_imagej


def as_shown(samples: Array, page: TiffPage, has_channels: bool, as_stored: bool) -> Image:
    """Return the samples, channels last, as a viewer shows them."""
    if has_palette(page) and not has_channels:
        return _through_palette(samples, page, as_stored)
    mask = None
    if "GDAL_NODATA" in page.tags:
        present = samples != page.nodata
        mask = mask_or_none(present.any(axis=-1) if has_channels else present)
    is_one_page = has_channels and samples.shape[-1] == page.samplesperpixel
    if is_one_page and _ALPHA.intersection(page.extrasamples[-1:]) and _is_alpha(samples[..., -1]):
        samples, mask = samples[..., :-1], mask_or_none(samples[..., -1] != 0)

    white = 1 if samples.dtype.kind == "f" else 2**page.bitspersample - 1
    # tifffile reports a missing tag as miniswhite.
    is_inverted = page.tags.valueof("PhotometricInterpretation") == PHOTOMETRIC.MINISWHITE
    if is_inverted and not as_stored:
        samples = white - samples if samples.dtype.kind in "uf" else ~samples
    elif page.photometric == PHOTOMETRIC.SEPARATED and is_one_page and samples.shape[-1] == 4:
        rgb = (white - samples[..., :3]) * (1 - samples[..., 3:] / np.float32(white))
        samples = (rgb if samples.dtype.kind == "f" else rgb.round()).astype(samples.dtype)

    # ImageJ stores signed and calibrated values as unsigned ones and a straight line, "cf=0".
    imagej = (page.is_imagej and page.parent.imagej_metadata) or {}
    if imagej.get("cf") == 0 and not as_stored:
        samples = rescaled(samples, imagej.get("c1", 1), imagej.get("c0", 0))

    if not has_channels:
        return Image(samples, mask)
    is_rgb = page.photometric in _COLOUR and is_one_page and samples.shape[-1] == 3
    if is_rgb or samples.shape[-1] == 1:
        return from_picture(samples, has_samples=True, mask=mask)
    return Image(samples, mask, channel_axis=samples.ndim - 1)


def _through_palette(indices: Array, page: TiffPage, as_stored: bool) -> Image:
    colours = np.asarray(page.colormap).T
    if indices.itemsize == 1:
        # The standard asks for 16-bit entries, but some programs write 8-bit ones.
        colours = (colours >> 8 if colours.max() > 255 else colours).astype(np.uint8)
    indices = indices.astype(np.uint8) if indices.dtype == bool else indices
    if is_gray_palette(colours):
        return Image(colours[:, 0][indices])
    return Image(indices) if as_stored else from_picture(colours[indices], has_samples=True)


def _is_alpha(values: Array) -> bool:
    """Tell real alpha, which is mostly opaque or clear, from a stain that a writer called alpha."""
    top = values.max()
    if values.dtype == np.uint8 and top == 255:
        return True
    return bool(top > 0 and 2 * np.count_nonzero(values == top) >= np.count_nonzero(values))
