"""8-bit PNGs deflated by ISA-L, several times quicker than any image library writes them."""

from __future__ import annotations

import struct
from pathlib import Path

import numpy as np
from isal import isal_zlib

from fuzzyseg.arrays import Array

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_RGB, _PALETTE, _FILTER_UP = 2, 3, 2
_BAND_BYTES = 1 << 22


def write_png(
    path: Path, pixels: Array, palette: Array | None = None, text: dict[str, str] | None = None
) -> None:
    """Write uint8 RGB `pixels`, or indices into the RGB rows of `palette`, with ASCII `text`."""
    height, width = pixels.shape[:2]
    kind = _RGB if palette is None else _PALETTE
    with path.open("wb") as file:

        def chunk(name: bytes, content: bytes) -> None:
            checksum = isal_zlib.crc32(content, isal_zlib.crc32(name))
            file.writelines([struct.pack(">I", len(content)), name, content, checksum.to_bytes(4)])

        file.write(_SIGNATURE)
        chunk(b"IHDR", struct.pack(">IIBBxxx", width, height, 8, kind))
        if palette is not None:
            chunk(b"PLTE", palette.tobytes())
        for key, value in (text or {}).items():
            chunk(b"tEXt", f"{key}\0{value}".encode("ascii"))
        rows, deflater = pixels.reshape(height, -1), isal_zlib.compressobj(1)
        step = max(_BAND_BYTES // rows.shape[1], 1)
        for start in range(0, height, step):
            chunk(b"IDAT", deflater.compress(_differences(rows, start, start + step).data))
        chunk(b"IDAT", deflater.flush())
        chunk(b"IEND", b"")


def _differences(rows: Array, start: int, stop: int) -> Array:
    """Return PNG scanlines that hold each row less the one above it."""
    band = rows[start:stop]
    lines = np.empty((len(band), 1 + band.shape[1]), np.uint8)
    lines[:, 0] = _FILTER_UP
    lines[0, 1:] = band[0] - (rows[start - 1] if start else 0)
    np.subtract(band[1:], band[:-1], out=lines[1:, 1:])
    return lines
