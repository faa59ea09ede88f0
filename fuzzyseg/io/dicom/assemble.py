"""Decode the frames of one file or of a series into an image."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from pydicom import Dataset, uid
from pydicom.pixels import apply_color_lut, apply_modality_lut

from fuzzyseg.arrays import Array
from fuzzyseg.engine.threads import thread_map, use_workers
from fuzzyseg.errors import InputError
from fuzzyseg.image.container import Image
from fuzzyseg.io.base import Header, Opened, Origin
from fuzzyseg.io.dicom.codecs import decoder_for
from fuzzyseg.io.dicom.frames import Frame, frames_of
from fuzzyseg.io.dicom.geometry import Arrangement, arrange
from fuzzyseg.io.dicom.tags import is_meant_as_image, object_kind, parse_tags
from fuzzyseg.io.failures import damaged, explained
from fuzzyseg.io.samples import from_picture, mask_or_none, rescaled, rescaled_dtype

_PIXEL_TAGS = ("PixelData", "FloatPixelData", "DoubleFloatPixelData")
_CALIBRATED = ("CT", "PT", "NM", "RTDOSE")
_MOST_FRAMES = 100_000


def open_file(path: Path) -> AbstractContextManager[Opened]:
    return open_series(path, [path])


@contextmanager
def open_series(path: Path, files: Sequence[Path]) -> Iterator[Opened]:
    datasets: dict[Any, Dataset] = {}
    for file in files:
        with explained(file):
            tags = _read_tags(file)
            # A file that was copied twice counts once. Some anonymisers give all files one UID.
            keywords = ("SOPInstanceUID", "InstanceNumber", "ImagePositionPatient")
            datasets.setdefault(str([tags.get(keyword) for keyword in keywords]), tags)
    unique = list(datasets.values())
    first, frames = unique[0], [frames_of(tags) for tags in unique]
    flat = [frame for own in frames for frame in own]
    arrangement = arrange(path, flat, (first.Rows, first.Columns))
    is_colour = first.get("SamplesPerPixel", 1) == 3 or _has_palette(first)
    lead = [size for size in arrangement.order.shape if size > 1]
    shape = (*lead, first.Rows, first.Columns, *[3] * is_colour)
    dtype = np.dtype(f"{'ui'[first.get('PixelRepresentation', 0)]}{-(-first.BitsAllocated // 8)}")
    if any(frame.slope != 1 or frame.intercept % 1 for frame in flat) or "PixelData" not in first:
        dtype = rescaled_dtype(dtype)
    load = partial(_load, unique, frames, arrangement, shape)
    yield Opened(Header(shape, dtype, 3 if is_colour else 1), load)


def _read_tags(path: Path) -> Dataset:
    """Return a file's tags, if they describe an image that can be read."""
    tags = parse_tags(path)
    if not any(keyword in tags for keyword in _PIXEL_TAGS):
        if is_meant_as_image(tags):
            raise damaged(path, "it ends before its pixel data")
        raise InputError(
            f"{path} is a DICOM {object_kind(tags)} object, not an image; name the slices' folder"
        )
    if "MOSAIC" in (tags.get("ImageType") or ()):
        raise InputError(f"{path} is a Siemens mosaic of slices; convert it to NIfTI with dcm2niix")
    frames = int(tags.get("NumberOfFrames") or 1)
    if frames > 1 and "TotalPixelMatrixRows" in tags:
        raise InputError(f"{path} is a tiled slide; convert it with `bfconvert IN OUT.ome.tif`")
    if frames > _MOST_FRAMES:
        raise InputError(
            f"{path} is too large: {frames:,} frames, and the limit is {_MOST_FRAMES:,}"
        )
    return tags


def _has_palette(tags: Dataset) -> bool:
    return tags.get("PhotometricInterpretation") == "PALETTE COLOR"


def _load(
    datasets: Sequence[Dataset],
    frames: Sequence[Sequence[Frame]],
    arrangement: Arrangement,
    shape: tuple[int, ...],
) -> Image:
    first, order = datasets[0], arrangement.order
    # Unpacking plain files is all Python, which threads would only slow.
    with use_workers(None if _syntax(first).is_compressed else 1):
        decoded = thread_map(lambda pair: _decode(*pair), zip(datasets, frames, strict=True))

    def in_order(blocks: Sequence[Array]) -> Array:
        if len(blocks) == 1 and np.array_equal(order.ravel(), range(len(blocks[0]))):
            return blocks[0]
        planes = [plane for block in blocks for plane in block]
        return np.stack([planes[index] for index in order.ravel()])

    data = in_order([values for values, _ in decoded]).reshape(shape)
    is_colour = decoded[0][0].ndim == 4
    image = from_picture(data, has_samples=is_colour)
    if any(kept is not None for _, kept in decoded):
        masks = [np.ones(v.shape, bool) if kept is None else kept for v, kept in decoded]
        image = replace(image, mask=in_order(masks).reshape(shape))
    return replace(
        image,
        time_axis=0 if len(order) > 1 else None,
        spacing=arrangement.spacing,
        unit="mm" if arrangement.spacing else None,
        affine=arrangement.affine,
        is_calibrated=first.get("Modality") in _CALIBRATED and not is_colour,
        notes=arrangement.notes,
        origin=Origin("dicom", slices=arrangement.slices),
    )


def _syntax(tags: Dataset) -> uid.UID:
    """Return the transfer syntax, which files without a preamble do not state."""
    found = (uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian)[
        bool(tags.original_encoding[0])
    ]
    return uid.UID(tags.file_meta.get("TransferSyntaxUID") or found)


def _decode(tags: Dataset, frames: Sequence[Frame]) -> tuple[Array, Array | None]:
    """Return a file's frames as a viewer shows them, and where they are not padding."""
    path, syntax = Path(tags.filename), _syntax(tags)
    with explained(path):
        try:
            decoder = decoder_for(syntax)
        except NotImplementedError:
            raise InputError(
                f"{path} is compressed as {syntax.name}, which fuzzyseg does not decode; "
                "export it uncompressed"
            ) from None
        stored, _ = decoder.as_array(tags, allow_excess_frames=False)  # type: ignore[arg-type]
        for keyword in _PIXEL_TAGS:
            tags.pop(keyword, None)
        stored = stored if len(frames) > 1 else stored[None]
        if _has_palette(tags):
            return apply_color_lut(stored, tags)[..., :3], None
        if stored.ndim == 4:
            return stored, None
        kept = _not_padding(stored, tags)
        if tags.get("ModalityLUTSequence"):
            stored = apply_modality_lut(stored, tags)
        if tags.get("PhotometricInterpretation") == "MONOCHROME1":
            stored = _inverted(stored, tags)
        slopes, intercepts = np.array([(frame.slope, frame.intercept) for frame in frames]).T
        return rescaled(stored, slopes[:, None, None], intercepts[:, None, None]), kept


def _not_padding(stored: Array, tags: Dataset) -> Array | None:
    stated = [tags.get("PixelPaddingValue"), tags.get("PixelPaddingRangeLimit")]
    if not isinstance(stated[0], int) or stored.dtype.kind == "f":
        return None
    # Scanners write a negative value as unsigned as often as not; the cast reads it either way.
    ends = np.array([end for end in stated if isinstance(end, int)]).astype(stored.dtype)
    return mask_or_none((stored < ends.min()) | (stored > ends.max()))


def _inverted(stored: Array, tags: Dataset) -> Array:
    if stored.dtype.kind != "u":
        return -stored if stored.dtype.kind == "f" else ~stored
    table = tags.get("ModalityLUTSequence")
    return np.asarray(2 ** (table[0].LUTDescriptor[2] if table else tags.BitsStored) - 1 - stored)
