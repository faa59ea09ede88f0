"""Patch features of a pretrained vision transformer. Needs the `deep` extra."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from fuzzyseg.arrays import Array
from fuzzyseg.backends import needs_extra
from fuzzyseg.engine.threads import worker_count
from fuzzyseg.errors import InputError
from fuzzyseg.image.intensity import usual_range
from fuzzyseg.image.resample import resize
from fuzzyseg.image.scene import Scene

# The network's time grows faster than the number of patches, so every image gets about this many.
_PATCHES = 1040
# DINOv2 was trained on pictures standardised with ImageNet's statistics.
_MEAN, _STD = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)[..., None, None]


def import_extra(name: str) -> Any:
    """Import a library of the `deep` extra, or say how to install it."""
    with needs_extra("deep", "deep FCM"):
        return import_module(name)


@contextmanager
def torch_threads(count: int) -> Iterator[None]:
    """Let PyTorch use `count` threads within the block."""
    torch = import_extra("torch")
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def describe_patches(scene: Scene, source: str) -> Array:
    """Return the last layer's unit vector for each patch, as (d, *grid).

    `source` is a name on the Hugging Face hub, or a folder.
    """
    if len(scene.shape) > 2:
        raise InputError(
            f"features='deep' is for 2-D pictures, not a volume of shape {scene.shape}; "
            "try features='texture'"
        )
    torch, network = import_extra("torch"), _load(source)
    height, width = np.multiply(scene.shape, scene.spacing)
    rows = min(max(round(math.sqrt(_PATCHES * height / width)), 1), _PATCHES)
    grid = (rows, round(_PATCHES / rows))
    picture = _as_picture(scene, tuple(network.config.patch_size * count for count in grid))
    with torch.inference_mode(), torch_threads(worker_count()):
        tokens = network(torch.from_numpy((picture - _MEAN) / _STD)[None]).last_hidden_state
    # The class token and any registers come first.
    patches = tokens[0, -math.prod(grid) :].numpy().T
    return np.asarray((patches / np.linalg.norm(patches, axis=0)).reshape(-1, *grid))


def _as_picture(scene: Scene, shape: tuple[int, ...]) -> Array:
    """Return (3, *shape) values from 0 to 1, with gray where the scene is excluded."""
    low, high = (0, scene.white) if scene.white else usual_range(scene.sample())[..., None, None]
    span = np.where(np.greater(high, low), np.subtract(high, low), 1)
    with np.errstate(over="ignore", invalid="ignore"):  # Excluded pixels may hold anything.
        channels = np.subtract(scene.pixels, low, dtype=np.float32)
        channels /= span
    np.clip(channels, 0, 1, out=channels)
    if scene.mask is not None:
        np.copyto(channels, 0.5, where=~scene.mask)
    picture = np.array([resize(channel, shape) for channel in channels])
    return picture if len(picture) == 3 else picture.mean(axis=0, keepdims=True).repeat(3, axis=0)


@lru_cache(maxsize=1)
def _load(source: str) -> Any:
    if source.startswith((".", "/")) and not Path(source).is_dir():
        raise InputError(f"cannot load the deep model {source!r}: there is no such folder")
    transformers = import_extra("transformers")
    try:
        # A model file may name any source, so nothing from there is unpickled or run.
        network = transformers.AutoModel.from_pretrained(
            source, use_safetensors=True, trust_remote_code=False, dtype="float32"
        )
    except (OSError, ValueError) as error:
        cause = str(error).strip().splitlines()[0].rstrip(".")
        raise InputError(
            f"cannot load the deep model {source!r}: {cause}; give a Hugging Face name, "
            "or a folder with config.json and model.safetensors"
        ) from error
    if not network.config.model_type.startswith("dinov2"):
        raise InputError(f"{source!r} is a {network.config.model_type} model; give a DINOv2 model")
    return network.eval()
