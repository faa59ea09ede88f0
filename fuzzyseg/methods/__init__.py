"""The table of methods. A method turns a `Task` into a `Problem`; see `problem.py`."""

from __future__ import annotations

from pkgutil import resolve_name
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Callable

    from fuzzyseg.methods.problem import Problem, Task

# Given by name, so that a run imports only its own method.
METHODS = {
    "auto": "fuzzyseg.auto.method:auto",
    "fcm": "fuzzyseg.methods.plain:fcm",
    "fcm_s": "fuzzyseg.methods.plain:fcm_s",
    "fcm_s1": "fuzzyseg.methods.filtered:fcm_s1",
    "fcm_s2": "fuzzyseg.methods.filtered:fcm_s2",
    "enfcm": "fuzzyseg.methods.filtered:enfcm",
    "flicm": "fuzzyseg.methods.coupled:flicm",
    "frfcm": "fuzzyseg.methods.frfcm:frfcm",
    "rfcm": "fuzzyseg.methods.coupled:rfcm",
    "superpixel": "fuzzyseg.methods.superpixel:superpixel",
    "pcm": "fuzzyseg.methods.variants:pcm",
    "pfcm": "fuzzyseg.methods.variants:pfcm",
    "noise": "fuzzyseg.methods.variants:noise",
    "kfcm": "fuzzyseg.methods.variants:kfcm",
    "ifcm": "fuzzyseg.methods.variants:ifcm",
    "gk": "fuzzyseg.methods.variants:gk",
}


def prepare(task: Task) -> Problem:
    """Make an image ready for clustering, with its seeds, its features and its method."""
    if task.scene.seeds is None and "owners" not in task.steps:
        return prepare_unseeded(task)
    from fuzzyseg.methods.seeded import seeded

    return seeded(task)


def prepare_unseeded(task: Task) -> Problem:
    """Make an image ready for clustering, with its features and its method."""
    if not task.settings.is_embedded:
        return apply_method(task)
    from fuzzyseg.methods.embedded import embedded

    return embedded(task)


def apply_method(task: Task) -> Problem:
    """Hand an image to the method that its settings name, or to the back end that runs it."""
    settings = task.settings
    backend = task.scene.backend or (settings.device == "cuda" and "fuzzyseg.cuda")
    name = f"{backend}.problem:prepare" if backend else METHODS[settings.method]
    method: Callable[[Task], Problem] = resolve_name(name)
    if settings.method != "auto" and (settings.bias is True or settings.n_classes == "auto"):
        from fuzzyseg.auto.assist import assisted

        return assisted(task, method)
    return method(task)
