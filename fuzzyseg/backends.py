"""Which back end an array needs, and what each can do. This imports none of their libraries."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from fuzzyseg.errors import InputError

if TYPE_CHECKING:
    from fuzzyseg.model import Model
    from fuzzyseg.postprocess.steps import Steps
    from fuzzyseg.result import Segmentation
    from fuzzyseg.settings import Settings

_CARD_METHODS = ("auto", "fcm", "fcm_s")
_CHUNKED_METHODS = (*_CARD_METHODS, "fcm_s1", "fcm_s2", "enfcm")
_WHOLE_STEPS = ("smooth", "min_size", "fill_holes", "objects")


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


def supported(
    settings: Settings, image: object, has_seeds: bool = False, model: Model | None = None
) -> Settings:
    """Refuse what cannot be done in chunks or on the card. A CuPy array implies the device."""
    from fuzzyseg.image.container import Image

    data = image.data if isinstance(image, Image) else image
    if is_cupy(data):
        settings = replace(settings, device="cuda")
    if is_dask(data):
        check_chunkable(settings, has_seeds, model)
    if settings.device == "cuda":
        in_use = _whole_image_options(settings, _CARD_METHODS, has_seeds, model)
        if option := _first(in_use | _whole_shading(settings, is_cupy(data))):
            raise InputError(
                f"{option} does not run on the card; leave it out, "
                "or give a NumPy array and use the device cpu"
            )
        from fuzzyseg.cuda.card import require

        require()
    return settings


def check_chunkable(
    settings: Settings,
    has_seeds: bool = False,
    model: Model | None = None,
    steps: Steps | None = None,
) -> None:
    """Refuse the options that need the whole image at once."""
    in_use = _whole_image_options(settings, _CHUNKED_METHODS, has_seeds, model)
    in_use |= _whole_shading(settings, True) | {"the device cuda": settings.device == "cuda"}
    in_use |= {f"--{name.replace('_', '-')}": getattr(steps, name, None) for name in _WHOLE_STEPS}
    if option := _first(in_use):
        raise InputError(
            f"{option} needs the whole image in memory, and this one is segmented in chunks; "
            "leave it out, or segment a part that fits"
        )


def _whole_image_options(
    settings: Settings, methods: tuple[str, ...], has_seeds: bool, model: Model | None
) -> dict[str, Any]:
    return {
        f"the method {settings.method}": settings.method not in methods,
        "position": settings.position > 0,
        f"features={settings.features}": settings.is_embedded,
        "seeds": has_seeds,
        "a model with seeds, texture, deep features or position": model
        and ("owners" in model.steps or model.features.embedding),
    }


def _whole_shading(settings: Settings, is_remote: bool) -> dict[str, Any]:
    """A named method is handed the whole corrected image."""
    is_used = is_remote and settings.bias is True and settings.method != "auto"
    return {f"bias with the method {settings.method}": is_used}


def _first(in_use: dict[str, Any]) -> str | None:
    return next((option for option, is_used in in_use.items() if is_used), None)


@contextmanager
def needs_extra(extra: str, purpose: str) -> Iterator[None]:
    """Turn a failed import within the block into the command that installs what is missing."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(
            f"{purpose} needs {(error.name or extra).partition('.')[0]}, which is not installed; "
            f'in the clone of fuzzyseg, run pip install ".[{extra}]"'
        ) from error
