"""Which back end an array needs, and what each can do. This imports none of their libraries."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from fuzzyseg.errors import InputError

if TYPE_CHECKING:
    from fuzzyseg.postprocess.steps import Steps
    from fuzzyseg.result import Segmentation
    from fuzzyseg.settings import Settings

_CARD_METHODS = ("auto", "fcm", "fcm_s")
_CHUNKED_METHODS = (*_CARD_METHODS, "fcm_s1", "fcm_s2", "enfcm")
_WHOLE_STEPS = ("smooth", "min_size", "fill_holes", "objects")
_PIXEL_FEATURES = ("auto", "raw", "lab", "standardized")


def is_dask(array: object) -> bool:
    return isinstance(array, getattr(sys.modules.get("dask.array"), "Array", ()))


def is_cupy(array: object) -> bool:
    return isinstance(array, getattr(sys.modules.get("cupy"), "ndarray", ()))


def backend_of(array: object) -> str | None:
    """Return the package that handles the array, or None for anything that NumPy can take."""
    return "fuzzyseg.chunked" if is_dask(array) else "fuzzyseg.cuda" if is_cupy(array) else None


def off_card(result: Segmentation) -> Segmentation:
    """Return the result with its image in this process's memory, if that was a CuPy array."""
    data: Any = result.image.data
    if not is_cupy(data):
        return result
    return replace(result, image=replace(result.image, data=data.get(), mask=None))


def supported(settings: Settings, image: object, has_seeds: bool = False) -> Settings:
    """Refuse what cannot be done in chunks or on the card. A CuPy array implies the device."""
    from fuzzyseg.image.container import Image

    data = image.data if isinstance(image, Image) else image
    if is_cupy(data):
        settings = replace(settings, device="cuda")
    if is_dask(data):
        check_chunkable(settings, has_seeds)
    if settings.device == "cuda":
        if option := _unsupported(settings, _CARD_METHODS, has_seeds):
            raise InputError(
                f"{option} does not run on the card; leave it out, "
                "or give a NumPy array and use the device cpu"
            )
        from fuzzyseg.cuda.card import require

        require()
    return settings


def check_chunkable(
    settings: Settings, has_seeds: bool = False, steps: Steps | None = None
) -> None:
    """Refuse the options that need the whole image at once."""
    chosen = [f"--{name.replace('_', '-')}" for name in _WHOLE_STEPS if getattr(steps, name, None)]
    if option := _unsupported(settings, _CHUNKED_METHODS, has_seeds) or next(iter(chosen), None):
        raise InputError(
            f"{option} needs the whole image in memory, and this one is segmented in chunks; "
            "leave it out, or segment a part that fits"
        )


def _unsupported(settings: Settings, methods: tuple[str, ...], has_seeds: bool) -> str | None:
    in_use = {
        f"the method {settings.method}": settings.method not in methods,
        f"features={settings.features}": settings.features not in _PIXEL_FEATURES,
        "position": settings.position > 0,
        "seeds": has_seeds,
    }
    return next((option for option, is_used in in_use.items() if is_used), None)


@contextmanager
def needs_extra(extra: str, purpose: str) -> Iterator[None]:
    """Turn a failed import within the block into the command that installs what is missing."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(
            f"{purpose} needs {(error.name or extra).partition('.')[0]}, which is not installed; "
            f"run pip install 'fuzzyseg[{extra}]'"
        ) from error
