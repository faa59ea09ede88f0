"""Which reader a file gets. Its first bytes decide, because extensions are often wrong."""

from __future__ import annotations

import re
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from fuzzyseg.errors import InputError


class Format(NamedTuple):
    """A format and its module in this package or, if it has none, the way to convert it."""

    name: str
    suffixes: str
    signature: bytes = rb"(?!)"
    module: str = ""
    conversion: str = ""


_TO_OME = "convert it to OME-TIFF with Fiji's Bio-Formats exporter or `bfconvert IN OUT.ome.tif`"
_TO_JPEG = "export it as JPEG or PNG from your photo app, or with `magick IN OUT.png`"

# DICOM comes first: its 128 free bytes may hold a TIFF header. Old files start with their tags.
DICOM = Format(
    "DICOM", ".dcm .dicom .ima", rb".{128}DICM|[\x02\x08]\0[\0-\x18]\0([A-Z]{2}|.\0\0\0)", "dicom"
)
ZARR = Format("Zarr", ".ome.zarr .zarr", module="zarr")
FORMATS = (
    DICOM,
    ZARR,
    Format("PNG", ".png .apng", rb"\x89PNG\r\n\x1a\n", "png"),
    Format("JPEG", ".jpg .jpeg .jpe .jfif .mpo", rb"\xff\xd8\xff", "jpeg"),
    Format("camera raw", ".arw .cr2 .cr3 .dng .nef .orf .raf .rw2", conversion=_TO_JPEG),
    Format(
        "TIFF",
        ".ome.tif .ome.tiff .ome.btf .tif .tiff .btf .tf8 .lsm .stk .svs",
        rb"II[*+]\0|MM\0[*+]",
        "tiff",
    ),
    Format("BMP", ".bmp", rb"BM.{12}[\x0c-\x7c]\0\0\0", "picture"),
    Format("GIF", ".gif", rb"GIF8[79]a", "picture"),
    Format("WebP", ".webp", rb"RIFF.{4}WEBP", "picture"),
    Format("PGM", ".pgm .ppm .pbm .pnm", rb"P[1-6]\s+[#\d]", "netpbm"),
    Format("NPY", ".npy", rb"\x93NUMPY", "npy"),
    Format("NIfTI", ".nii .nii.gz .hdr .hdr.gz .img .img.gz", rb".{344}n\+1\0|.{4}n\+2\0", "nifti"),
    Format("MGZ", ".mgz .mgh .mgh.gz", module="mgh"),
    Format("NRRD", ".nrrd .nhdr", rb"NRRD000", "nrrd"),
    Format("MHA", ".mha .mhd", module="mha"),
    Format("HEIC", ".heic .heif .hif", rb".{4}ftyp(hei[cxms]|hev[cx]|m[is]f1)", "", _TO_JPEG),
    Format("AVIF", ".avif", rb".{4}ftypavi[fs]", "", _TO_JPEG),
    Format("JPEG 2000 or JPEG XL", ".jp2 .j2k .jxl", conversion=_TO_JPEG),
    Format("MINC", ".mnc", conversion="convert it to NIfTI with mnc2nii"),
    Format("Philips PAR/REC", ".par", conversion="convert it to NIfTI with dcm2niix"),
    Format("Zeiss CZI", ".czi", rb"ZISRAWFILE", "", _TO_OME),
    Format("Nikon ND2", ".nd2", rb"\xda\xce\xbe\x0a", "", _TO_OME),
    Format("Leica LIF", ".lif", rb"\x70\0\0\0.{4}\x2a", "", _TO_OME),
    Format("microscope vendor", ".dm3 .dm4 .ims .mrc .oib .oif .oir .vsi .zvi", conversion=_TO_OME),
)
_BY_SUFFIX = {suffix: known for known in FORMATS for suffix in known.suffixes.split()}
# No signature marks these, and their contents can look like another format's.
_NAMED_ONLY = {"camera raw", "microscope vendor", "MGZ", "MHA"}
_PAIRS = {
    ".hdr": (".img", ".img.gz"),
    ".img": (".hdr", ".hdr.gz"),
    ".mhd": (".raw", ".zraw"),
    ".nhdr": (".raw", ".raw.gz"),
}


def split_name(path: Path) -> tuple[str, str]:
    """Return the stem and the lower-case image suffix, or the whole name and ""."""
    name = path.name
    for pattern in (r"\.[^.]+\.[^.]+$", r"\.[^.]+$"):
        if (found := re.search(pattern, name)) and found[0].lower() in _BY_SUFFIX:
            return name[: found.start()] or name, found[0].lower()
    return name, ""


def companions(path: Path) -> tuple[Path, ...]:
    """Return the other half of a header and data pair, if it lies beside `path` under its stem."""
    stem, suffix = split_name(path)
    names = [
        stem + other
        for end in _PAIRS.get(suffix.removesuffix(".gz"), ())
        for other in (end, end.upper())
    ]
    return tuple(found for name in names if (found := path.with_name(name)).exists())[:1]


def format_by_name(path: Path) -> Format | None:
    return _BY_SUFFIX.get(split_name(path)[1])


def format_by_content(path: Path) -> Format | None:
    with path.open("rb") as file:
        start = file.read(348)
    return next((known for known in FORMATS if re.match(known.signature, start, re.DOTALL)), None)


def is_zarr(folder: Path) -> bool:
    """Tell whether a folder is one Zarr store, and so a single image."""
    return any((folder / name).exists() for name in ("zarr.json", ".zarray", ".zgroup"))


def format_of(path: Path) -> Format:
    """Return the readable format of a file or store, or say why it has none."""
    if path.is_dir():
        return ZARR
    if path.stat().st_size == 0:
        raise InputError(f"{path} is empty (0 bytes); copy or export it again")
    named = format_by_name(path)
    found = named if named and named.name in _NAMED_ONLY else format_by_content(path)
    # Compressed and two-file NIfTI have no signature in their first bytes.
    if not found and named and (named.module == "nifti" or named.conversion):
        found = named
    if not found and path.suffix.lower() in (".raw", ".vol", ".bin"):
        raise InputError(f"{path} has no header; give its layout with --raw-shape and --raw-dtype")
    if not found:
        cause = f"it is named like {named.name} but is not" if named else "its format is unknown"
        raise InputError(
            f"{path} is not an image that fuzzyseg can read: {cause}; "
            "save it as PNG, JPEG, TIFF, NIfTI, NRRD or DICOM"
        )
    if found.conversion:
        raise InputError(
            f"{path} is in {found.name} format, which fuzzyseg does not read; {found.conversion}"
        )
    return found


def module_of(known: Format) -> ModuleType:
    return import_module(f"fuzzyseg.io.{known.module}")
