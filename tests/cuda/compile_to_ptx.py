"""Compile every kernel, with the types that real calls give it, where there may be no card.

The back end runs as usual, but its arrays stay on the host and each launch compiles instead.
"""

from types import SimpleNamespace

import numba
import numpy as np
from numba import cuda
from numba.cuda import dispatcher

from fuzzyseg.cuda import card

CAPABILITY = (8, 0)
compiled = {}


class OnHost(np.ndarray):
    def copy_to_host(self):
        return np.array(self)

    def copy_to_device(self, array):
        self[:] = array


def compile_instead(kernel, _, *arguments):
    types = tuple(numba.typeof(np.asarray(a) if isinstance(a, OnHost) else a) for a in arguments)
    name, fastmath = kernel.py_func.__name__, bool(kernel.targetoptions.get("fastmath"))
    if name not in compiled:
        compiled[name], _ = cuda.compile_ptx(
            kernel.py_func, types, cc=CAPABILITY, fastmath=fastmath
        )


card.launch, card.processors = compile_instead, lambda: 1
dispatcher.get_current_device = lambda: SimpleNamespace(compute_capability=CAPABILITY)
cuda.to_device = lambda array: np.array(array).view(OnHost)
cuda.device_array = lambda shape, dtype: np.zeros(shape, dtype).view(OnHost)


from fuzzyseg.cuda import auto, images, kernels, stencils  # noqa: E402
from fuzzyseg.cuda.rows import CardRows  # noqa: E402
from fuzzyseg.engine.rows import Rows  # noqa: E402
from fuzzyseg.image.bias import Field  # noqa: E402
from fuzzyseg.image.features import Features  # noqa: E402
from fuzzyseg.image.scene import Scene  # noqa: E402

rows, centres = CardRows.upload(Rows(np.zeros((3, 9)))), np.eye(4, 3)
rows.sweep(centres, centres, 1.0, 2.0)
rows.memberships(centres, 1.7)
rows.labels(centres)
rows.take(np.arange(2))

scene = Scene(np.zeros((3, 9, 9), np.uint8), np.ones((9, 9), bool))
lab, raw = (Features(kind, (0,) * 3, (1,) * 3) for kind in ("lab", "raw"))
images.blend(images.features_of(images.pixels_on_card(scene), lab), scene.mask, (1, 1), 1.0)
field = Field("gain", ((0, 0), (0, 8), (0, 8)), ((0, 0, 1),), (0.1,), (-1, 1))
shading = auto._Shading(raw, (0,), (field,), (0.0,))
restoration = auto._Restoration(raw, 0.01, (1,) * 3, (0,), levels=1, shading=shading)
line = np.arange(3.0)
auto.Decision(
    restoration,
    auto._Partition(line[:, None], None, 3),
    auto._EdgeRule(line[:, None], line, line, True, 1, 1, 1.0, 1.0),
    m=2.0,
).apply(scene, (0, 0))

every = set(kernels.Kernels._fields) | {
    name
    for module in (images, kernels, stencils)
    for name, value in vars(module).items()
    if isinstance(value, dispatcher.CUDADispatcher) and not value.targetoptions.get("device")
}
assert set(compiled) == every, every - set(compiled)
assert all(".entry" in ptx for ptx in compiled.values())
# The speed of an iteration rests on this: no sum or cost leaves the registers.
assert ".local" not in compiled["sweep"]
