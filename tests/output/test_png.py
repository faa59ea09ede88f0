import numpy as np
import pytest
from PIL import Image

from fuzzyseg.output import png


@pytest.mark.parametrize("shape", [(1, 1), (37, 5), (9, 300), (1, 1, 3), (41, 17, 3)])
def test_pixels_palette_and_text_read_back(tmp_path, shape):
    rng = np.random.default_rng(0)
    pixels = rng.integers(0, 256, shape, np.uint8)
    palette = rng.integers(0, 256, (256, 3), np.uint8) if len(shape) == 2 else None
    png.write_png(tmp_path / "a.png", pixels, palette, {"key": "value"})
    with Image.open(tmp_path / "a.png") as picture:
        picture.verify()
    with Image.open(tmp_path / "a.png") as picture:
        assert picture.info["key"] == "value"
        assert (np.asarray(picture) == pixels).all()
        assert palette is None or (np.asarray(picture.convert("RGB")) == palette[pixels]).all()
