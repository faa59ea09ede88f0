"""MetaImage (MHA and MHD), through SimpleITK. Images come out in the order T, Z, Y, X, channel."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.backends import needs_extra
from fuzzyseg.errors import InputError
from fuzzyseg.image.container import Image
from fuzzyseg.io.base import Header, Opened, Origin
from fuzzyseg.io.failures import damaged
from fuzzyseg.io.grids import LPS_TO_RAS, zyx_affine

_LONGEST_HEADER = 1 << 20


@contextmanager
def open_file(path: Path) -> Iterator[Opened]:
    with needs_extra("mha", f"the MetaImage {path}"):
        import SimpleITK
    stored_bytes, packed_bytes = _data_sizes(path)
    reader: Any = SimpleITK.ImageFileReader()
    reader.SetImageIO("MetaImageIO")
    reader.SetFileName(str(path))
    reader.ReadImageInformation()
    size, channels = reader.GetSize(), reader.GetNumberOfComponents()
    kept = [length for length in size[:1:-1] if length > 1]
    shape = (*kept, size[1], size[0], *[channels] * (channels > 1))
    dtype = SimpleITK.GetArrayFromImage(SimpleITK.Image(1, 1, reader.GetPixelID())).dtype
    header = Header(shape, dtype, channels)

    def load() -> Image:
        # ITK would print to the terminal or, for compressed data, carry on with garbage.
        if stored_bytes < (header.nbytes if packed_bytes is None else packed_bytes):
            raise damaged(path, "it holds fewer voxels than its header says")
        data = SimpleITK.GetArrayFromImage(reader.Execute()).reshape(shape)
        spacing, start, direction = reader.GetSpacing(), reader.GetOrigin(), reader.GetDirection()
        steps = (np.reshape(direction, (len(size), -1)) * spacing).T[:3, :3]
        ndim = 3 if size[2:3] > (1,) else 2
        return Image(
            data,
            channel_axis=data.ndim - 1 if channels > 1 else None,
            time_axis=0 if size[3:4] > (1,) else None,
            spacing=spacing[:ndim][::-1],
            unit="mm",
            affine=LPS_TO_RAS @ zyx_affine(steps, np.array(start[:3]), ndim),
            is_colour=channels == 3 and dtype == np.uint8,
            origin=Origin("mha", (size, spacing, start, direction)),
        )

    yield Opened(header, load)


def _data_sizes(path: Path) -> tuple[float, int | None]:
    """Return the bytes of voxel data on disk, and the stated number if they are compressed."""
    with path.open("rb") as file:
        text = file.read(_LONGEST_HEADER)
    last = re.search(rb"^ElementDataFile\s*=\s*(.*?)\s*?\n", text + b"\n", re.MULTILINE)
    if not last:
        raise InputError(f"{path} is not an image: it has no whole MetaImage header")
    head, name = text[: last.start()], last[1].decode()
    packed = None
    if re.search(rb"CompressedData\s*=\s*[Tt1]", head):
        packed = int(found[1]) if (found := re.search(rb"DataSize\s*=\s*(\d+)", head)) else 0
    if name.upper() == "LOCAL":
        return path.stat().st_size - last.end(), packed
    is_several_files = name.startswith("LIST") or "%" in name
    return np.inf if is_several_files else (path.parent / name).stat().st_size, packed


def write(path: Path, array: Array, image: Image, colours: Array | None) -> None:
    import SimpleITK

    size, spacing, start, direction = image.origin.header
    volume: Any = SimpleITK.GetImageFromArray(array.reshape(size[::-1]), isVector=False)
    volume.SetSpacing(spacing)
    volume.SetOrigin(start)
    volume.SetDirection(direction)
    try:
        SimpleITK.WriteImage(volume, str(path), useCompression=True, compressionLevel=1)
    except RuntimeError as error:
        raise OSError(f"cannot write {path}: {str(error).splitlines()[-1]}") from error
    # ITK does not notice a disk that fills while it writes.
    stored_bytes, packed_bytes = _data_sizes(path)
    if stored_bytes != packed_bytes:
        raise OSError(f"cannot write all of {path}; is the disk full?")
