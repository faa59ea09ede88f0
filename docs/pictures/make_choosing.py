"""Draw the pictures of choosing.md: python docs/pictures/make_choosing.py.

It needs the deep extra.
"""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from skimage import data

import fuzzyseg
from fuzzyseg.output.colours import class_colours

HERE = Path(__file__).parent
SAMPLES = HERE.parents[1] / "sample_images"
HEIGHT, CAPTION, GAP = 150, 20, 6


def draw(name, panels):
    """Save pictures and label images side by side, under their captions."""
    tiles = []
    for array in panels.values():
        picture = array if array.ndim == 3 else class_colours(int(array.max()))[array]
        size = (round(HEIGHT * picture.shape[1] / picture.shape[0]), HEIGHT)
        tiles.append(Image.fromarray(picture).resize(size, Image.Resampling.BOX))
    step = tiles[0].width + GAP
    sheet = Image.new("RGB", (step * len(tiles) - GAP, HEIGHT + CAPTION), "white")
    for index, (caption, tile) in enumerate(zip(panels, tiles, strict=True)):
        sheet.paste(tile, (index * step, CAPTION))
        ImageDraw.Draw(sheet).text((index * step, 2), caption, "black", ImageFont.load_default(13))
    sheet.save(HERE / f"{name}.jpg", quality=80, optimize=True)


def compare(name, picture, n_classes, *choices):
    panels = {"input": picture if picture.ndim == 3 else np.dstack([picture] * 3)}
    for options in choices:
        caption = ", ".join(f"{key}={value}" for key, value in options.items())
        panels[caption] = fuzzyseg.segment(picture, n_classes, **options).labels
    draw(name, panels)


def mosaic():
    y, x = np.indices((512, 512))
    regions = np.where(np.hypot(y - 256, x - 256) < 150, 2, x > 256)
    photos = (data.brick(), data.grass(), data.gravel())
    even = [128 + 35 * (photo - photo.mean()) / photo.std() for photo in photos]
    return np.choose(regions, even).clip(0, 255).astype(np.uint8)


def strokes(picture):
    layer = Image.new("L", picture.shape[1::-1])
    lines = {
        1: [(30, 40, 30, 360), (540, 30, 560, 370), (40, 385, 90, 385)],
        2: [(110, 200, 150, 310, 260, 365), (200, 70, 290, 35, 380, 70), (250, 250, 310, 260)],
        3: [(240, 140, 290, 170, 340, 135)],
    }
    for label, paths in lines.items():
        for path in paths:
            ImageDraw.Draw(layer).line(path, label, width=9)
    seeds = np.array(layer)
    painted = np.where(seeds[..., None] > 0, class_colours(3)[seeds], picture)
    panels = {"strokes": painted}
    for options in ({}, {"method": "superpixel"}, {"features": "deep"}):
        caption = ", ".join(["seeds", *(f"{key}={value}" for key, value in options.items())])
        panels[caption] = fuzzyseg.segment(picture, seeds=seeds, **options).labels
    draw("seeds", panels)


if __name__ == "__main__":
    coffee, fcm = fuzzyseg.read(SAMPLES / "coffee.jpg").data, {"method": "fcm"}
    compare("superpixel", coffee, 4, fcm, {"method": "superpixel"}, {"position": 1})
    compare("texture", mosaic(), 3, fcm, {"features": "texture"})
    compare("deep", data.astronaut(), 5, fcm, {"method": "superpixel"}, {"features": "deep"})
    strokes(coffee)
