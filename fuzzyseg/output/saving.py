"""Write a result's files."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.backends import is_dask, off_card
from fuzzyseg.engine.threads import thread_map, use_workers
from fuzzyseg.errors import InputError
from fuzzyseg.image.container import Image
from fuzzyseg.io.formats import split_name
from fuzzyseg.io.measure import class_sizes
from fuzzyseg.io.write import Kind, is_resampled, suffix_for, write_map
from fuzzyseg.output.bundle import Record, write_bundle
from fuzzyseg.output.canvas import colour_map
from fuzzyseg.output.colour_tables import itksnap_table, slicer_table
from fuzzyseg.output.colours import class_colours
from fuzzyseg.output.identity import Identity, digest_files, path_from
from fuzzyseg.output.names import PREVIEW_SUFFIX, record_path
from fuzzyseg.output.options import Outputs
from fuzzyseg.output.panels import to_bytes
from fuzzyseg.output.png import write_png
from fuzzyseg.output.preview import write_preview
from fuzzyseg.output.record import describe
from fuzzyseg.output.text import write_csv
from fuzzyseg.postprocess.pipeline import Processed

if TYPE_CHECKING:
    from fuzzyseg.result import Segmentation

# What follows the stem in a file's name, and the function that writes the file.
File = tuple[str, Callable[[Path], object]]
# A map's name and kind, and the function that gives its values.
Map = tuple[str, Kind, Callable[[], Array]]

_FEWEST_THREADED_PIXELS = 1 << 20


def save(
    result: Segmentation | Processed,
    folder: str | PathLike[str] = "fuzzyseg_out",
    *,
    stem: str | None = None,
    overwrite: bool = False,
    **outputs: Any,
) -> list[Path]:
    """Write the files that `fuzzyseg segment` writes, and return their paths.

    Parameters
    ----------
    result
        What `fuzzyseg.segment` or `fuzzyseg.postprocess.apply` returned.
    stem
        The start of each file's name: by default the input's name, or "image" for an array.
    overwrite
        Also replace edited files and another image's result. An input is never replaced.
    **outputs
        `names`, `preview`, `heatmaps`, `memberships`, `masks`, `maps` and `source`;
        see `fuzzyseg.output.Outputs`.
    """
    done = result if isinstance(result, Processed) else Processed(result)
    done = replace(done, result=off_card(done.result))
    image, folder = done.result.image, Path(folder)
    if stem is not None and (not stem or Path(stem).name != stem):
        raise InputError(f"stem is {stem!r}; give a plain name, and put any folder in `folder`")
    if image.paths and all(path.exists() for path in image.paths):
        identity = Identity(path_from(folder.resolve(), image.paths[0]), digest_files(image.paths))
    elif is_dask(image.data):
        from fuzzyseg.chunked.saving import digest_array

        identity = Identity(None, digest_array(cast(Any, image.data)))
    else:
        identity = Identity(None, hashlib.sha256(np.ascontiguousarray(image.data).data).hexdigest())
    stem = stem or (split_name(image.paths[0].absolute())[0] if image.paths else "image")
    record = write_result(
        done, folder, stem, Outputs(**outputs), identity, overwrite=overwrite, inputs=image.paths
    )
    return [*(folder / name for name in record["outputs"]), record_path(folder, stem)]


def write_result(
    done: Processed,
    folder: Path,
    stem: str,
    outputs: Outputs,
    identity: Identity,
    *,
    overwrite: bool,
    inputs: Sequence[Path],
    extra: Record | None = None,
) -> Record:
    """Write all the files or none, and return the run record, which ends with `extra`."""
    result = done.result
    names = outputs.class_names(result.n_classes)
    is_large = result.labels.size >= _FEWEST_THREADED_PIXELS
    record: Record = {}
    with (
        use_workers(result.settings.workers),
        write_bundle(
            record_path(folder, stem),
            record,
            overwrite=overwrite,
            inputs=inputs,
            check_previous=partial(identity.check, folder=folder),
        ) as stage,
    ):
        maps, top = list(_maps(done, outputs)), None
        if is_dask(result.labels):
            from fuzzyseg.chunked.saving import write_maps

            lazy, maps = {name: array() for name, _, array in maps}, []
            done, top = write_maps(done, lazy, stage, stem, overwrite)
        record |= describe(done, names, identity, top) | (extra or {})
        with use_workers(None if is_large else 1):
            files = _files(done, maps, record["classes"], outputs)
            thread_map(lambda file: file[1](stage / f"{stem}{file[0]}"), files)
    return record


def _maps(done: Processed, outputs: Outputs) -> Iterator[Map]:
    """Yield all that lies on the image's grid and goes in its format."""
    result, image = done.result, done.result.image
    # An image in chunks is too large for a PNG, so its memberships stand in for heatmaps.
    is_usual = result.labels.ndim > 2 or (is_dask(result.labels) and outputs.heatmaps)
    yield "labels", "labels", lambda: result.labels
    for k in range(1, result.n_classes + 1):
        if outputs.memberships or (outputs.memberships is None and is_usual):
            yield f"membership_{k}", "values", partial(result.memberships.__getitem__, k - 1)
        if outputs.masks:
            yield f"mask_{k}", "labels", partial(_class_mask, result.labels, k)
    for maps in (result.maps if outputs.maps else {}, done.maps):
        for name in maps:
            yield name, "values", partial(maps.__getitem__, name)
    if outputs.source or is_resampled(image):
        yield "source", "source", lambda: image.data
    if done.uncertain is not None:
        yield "uncertain", "labels", partial(_class_mask, done.uncertain, True)
    if done.objects is not None:
        fits = done.objects.itemsize <= 2 or suffix_for(image, "labels") != ".png"
        yield "objects", "labels" if fits else "values", partial(np.asarray, done.objects)


def _files(
    done: Processed, maps: Sequence[Map], classes: Sequence[Record], outputs: Outputs
) -> Iterator[File]:
    result, image = done.result, done.result.image

    def on_grid(name: str, kind: Kind, array: Callable[[], Array]) -> File:
        ending = f"_{name}{suffix_for(image, kind)}"
        colours = class_colours(result.n_classes)[1:] if name == "labels" else None
        return ending, lambda path: write_map(path, array(), image, kind, colours)

    def text(ending: str, content: str) -> File:
        return ending, lambda path: path.write_text(content, encoding="utf-8")

    if outputs.preview:
        yield PREVIEW_SUFFIX, partial(write_preview, done=done, classes=classes)
    yield from (on_grid(*one) for one in maps)
    if outputs.heatmaps and result.labels.ndim == 2 and not is_dask(result.labels):
        for k, membership in enumerate(result.memberships, start=1):
            yield f"_heatmap_{k}.png", partial(_write_heatmap, membership=membership)
    if outputs.names:
        yield text("_itksnap.txt", itksnap_table(outputs.names))
        yield text("_slicer.ctbl", slicer_table(outputs.names))
    if done.objects is not None and done.table is not None:
        yield "_objects.csv", partial(_write_objects, done.objects, done.table, image)


def _write_objects(objects: Array, table: dict[str, Array], image: Image, path: Path) -> None:
    """Write the table, with volumes that allow for uneven slices and sheared voxels."""
    name = next((name for name in table if name.startswith("volume")), None)
    if name and (sizes := class_sizes(image, objects, table["pixels"])) is not None:
        table = table | {name: sizes}
    write_csv(path, list(table), zip(*(column.tolist() for column in table.values()), strict=True))


def _class_mask(labels: Array, label: int) -> Array:
    """Return 255 in the class and 0 elsewhere, as ImageJ's binary tools expect."""
    return (labels == label).astype(np.uint8) * np.uint8(255)


def _write_heatmap(path: Path, membership: Array) -> None:
    """Write a palette PNG whose index is membership × 255: a picture that is still data."""
    write_png(path, to_bytes(membership), colour_map("viridis"))
