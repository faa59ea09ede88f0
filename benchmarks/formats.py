"""Reading and writing, beside the bare library calls: `python -m benchmarks.formats`.

With `--data`, it also times the search for fill, and checks PngSuite and the DICOM samples against
OpenCV and SimpleITK.
"""

from __future__ import annotations

import argparse
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import imageio.v3 as imageio
import nibabel
import nrrd
import numpy as np
import pydicom
import SimpleITK
import tifffile
from pydicom import uid
from pydicom.dataset import FileMetaDataset
from pydicom.pixels import apply_modality_lut

import fuzzyseg
from benchmarks.harness import best_time, photo, print_table
from fuzzyseg.arrays import Array
from fuzzyseg.image.fill import find_fill
from fuzzyseg.io.write import suffix_for, write_map

Reader = Callable[[Path], object]
Writer = Callable[[Path, Array], object]


def save_nifti(path: Path, array: Array) -> None:
    nibabel.Nifti1Image(array, np.eye(4)).to_filename(path)


def save_mgz(path: Path, array: Array) -> None:
    nibabel.MGHImage(array, np.eye(4)).to_filename(path)


def save_nrrd(path: Path, array: Array) -> None:
    nrrd.write(str(path), array, compression_level=1, index_order="C")


def save_mha(path: Path, array: Array) -> None:
    SimpleITK.WriteImage(SimpleITK.GetImageFromArray(array), path, True, 1)


def save_series(folder: Path, volume: Array) -> None:
    folder.mkdir()
    for index, plane in enumerate(volume):
        dataset = pydicom.Dataset()
        dataset.file_meta = FileMetaDataset()
        dataset.set_pixel_data(plane, "MONOCHROME2", 16)
        dataset.update(
            {
                "SOPClassUID": uid.CTImageStorage,
                "SeriesInstanceUID": "1.2.3",
                "ImagePositionPatient": [0, 0, index],
                "ImageOrientationPatient": [1, 0, 0, 0, 1, 0],
                "PixelSpacing": [0.5, 0.5],
                "RescaleSlope": 1,
                "RescaleIntercept": -1024,
            }
        )
        dataset.save_as(folder / f"{index}.dcm", enforce_file_format=True)


def load_nibabel(path: Path) -> Array:
    return np.asarray(nibabel.load(path, mmap=False).dataobj)


def load_itk(path: Path) -> Array:
    return SimpleITK.GetArrayFromImage(SimpleITK.ReadImage(path))


def load_series(folder: Path) -> Array:
    slices = sorted(map(pydicom.dcmread, folder.iterdir()), key=lambda s: s.ImagePositionPatient[2])
    return np.stack([apply_modality_lut(one.pixel_array, one) for one in slices])


def save_slices(folder: Path, volume: Array) -> None:
    folder.mkdir()
    for index, plane in enumerate(volume):
        tifffile.imwrite(folder / f"{index:04}.tif", plane)


def load_slices(folder: Path) -> Array:
    return np.stack([tifffile.imread(path) for path in sorted(folder.iterdir())])


def cases(side: int, depth: int) -> Iterator[tuple[str, Array, Writer, Reader, Writer]]:
    """Yield a file name, its pixels, and bare calls to save it, load it and save its results."""
    rgb = photo(side**2)
    gray = np.ascontiguousarray(rgb[..., 1])
    for name, pixels in (("gray.png", gray), ("rgb.png", rgb), ("rgb.jpg", rgb), ("rgb.bmp", rgb)):
        yield name, pixels, imageio.imwrite, imageio.imread, imageio.imwrite
    noise = np.random.default_rng(0).integers(0, 16, (depth, 256, 256), np.int16)
    volume = photo(256**2, gray=True).astype(np.int16) * 8 + noise
    packed = partial(tifffile.imwrite, compression="zlib")
    imagej = partial(tifffile.imwrite, imagej=True, metadata={"axes": "ZYX"})
    yield "gray.tif", gray, tifffile.imwrite, tifffile.imread, tifffile.imwrite
    yield "imagej.tif", volume, imagej, tifffile.imread, imagej
    yield "zlib.tif", volume, packed, tifffile.imread, imagej
    yield "slices", volume, save_slices, load_slices, imagej
    yield "volume.npy", volume, np.save, np.load, np.save
    yield "volume.nii", volume.T, save_nifti, load_nibabel, save_nifti
    yield "volume.nii.gz", volume.T, save_nifti, load_nibabel, save_nifti
    yield "volume.mgz", volume.T, save_mgz, load_nibabel, save_mgz
    yield "volume.nrrd", volume, save_nrrd, lambda path: nrrd.read(str(path)), save_nrrd
    yield "volume.mha", volume, save_mha, load_itk, save_mha
    yield "dicom", volume, save_series, load_series, lambda path, array: save_nifti(path, array.T)


def compare(ours: Callable[[], object], bare: Callable[[], object], repeats: int) -> list[str]:
    rounds = [(best_time(ours, 1), best_time(bare, 1)) for _ in range(repeats)]
    own, other = np.min(rounds, axis=0)
    return [f"{own * 1e3:.2f}", f"{other * 1e3:.2f}", f"{own / other:.2f}"]


def afresh(write: Callable[[], object], path: Path) -> Callable[[], object]:
    """Remove the file after each write: overwriting one makes the file system wait for the disk."""
    return lambda: (write(), path.unlink())


def timings(folder: Path, side: int, depth: int, repeats: int) -> Iterator[list[Any]]:
    for name, pixels, save, load, save_result in cases(side, depth):
        path = folder / name
        save(path, pixels)
        read = partial(fuzzyseg.read, path, stack=name == "slices")
        image = read()
        plane = image.data if image.channel_axis is None else image.data[..., 0]
        labels = (plane > plane.mean()).astype(np.uint8, order="K") + np.uint8(1)
        out = folder / f"labels{suffix_for(image, 'labels')}"
        write = partial(write_map, out, labels, image, "labels")
        yield [
            name,
            " × ".join(map(str, pixels.shape)),
            *compare(read, partial(load, path), repeats),
            *compare(afresh(write, out), afresh(partial(save_result, out, labels), out), repeats),
        ]


def fill_rows(data: Path) -> Iterator[list[Any]]:
    brains = [*data.glob("brainweb/t1_noise3.nii.gz"), *data.glob("ibsr/IBSR_01.nii.gz")]
    for path in (*brains, data / "dicom/ct_phantom"):
        pixels = fuzzyseg.read(path).data[None]
        fill = find_fill(pixels)
        times = (best_time(partial(find_fill, pixels)), best_time(pixels.max))
        share = "none" if fill is None else f"{fill.mean():.1%}"
        yield [path.name, share, *(f"{time * 1e3:.2f}" for time in times)]


def agrees_with_opencv(path: Path) -> bool:
    image = fuzzyseg.read(path)
    theirs = np.atleast_3d(cv2.imread(str(path), cv2.IMREAD_UNCHANGED))
    if theirs.shape[2] == 4 and not np.array_equal(
        theirs[..., 3] > 0, np.ones(theirs.shape[:2], bool) if image.mask is None else image.mask
    ):
        return False
    return bool((np.atleast_3d(image.data) == theirs[..., 2::-1]).all())


def agrees_with_itk(path: Path) -> bool:
    files = SimpleITK.ImageSeriesReader.GetGDCMSeriesFileNames(str(path)) if path.is_dir() else path
    theirs = SimpleITK.GetArrayFromImage(SimpleITK.ReadImage(files)).squeeze()
    ours = fuzzyseg.read(path).data
    if ours.dtype == np.uint16 and theirs.dtype == np.uint8:  # ITK cuts a palette to 8 bits.
        ours = ours >> 8
    return np.array_equal(ours, theirs)


def agreement_rows(data: Path) -> Iterator[list[Any]]:
    dicoms = [*data.glob("dicom/*.dcm"), data / "dicom/ct_phantom"]
    for name, paths, agrees in (
        ("PngSuite, against OpenCV", list(data.glob("pngsuite/*.png")), agrees_with_opencv),
        ("DICOM, against SimpleITK", dicoms, agrees_with_itk),
    ):
        differing = [path.name for path in paths if not agrees(path)]
        yield [name, len(paths), ", ".join(differing) or "none"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="holds brainweb, dicom, ibsr and pngsuite")
    data = parser.parse_args().data
    columns = ["file", "size", "read, ms", "bare", "ratio", "write labels, ms", "bare", "ratio"]
    for side, depth, repeats in ((512, 8, 7), (3000, 96, 3)):
        with tempfile.TemporaryDirectory() as folder:
            print_table(columns, timings(Path(folder), side, depth, repeats))
    if data:
        series = data / "dicom/ct_phantom"
        times = compare(partial(fuzzyseg.read, series), partial(load_series, series), 5)
        print_table(columns[:5], [[series.name, "8 × 512 × 512", *times]])
        print_table(["volume", "fill", "find_fill, ms", "one plain read, ms"], fill_rows(data))
        print_table(["set", "inputs", "differing"], agreement_rows(data))


if __name__ == "__main__":
    main()
