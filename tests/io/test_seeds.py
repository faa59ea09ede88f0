import cv2
import nibabel
import numpy as np
import PIL.Image
import pytest
from skimage import data

import fuzzyseg
from fuzzyseg import Image, InputError
from fuzzyseg.io.seeds import read_seeds

SHAPE = (80, 100)
LIKE = Image(np.zeros(SHAPE))
LINES = (((10, 10), (90, 25)), ((10, 40), (90, 45)), ((50, 5), (60, 75)))
BLUE, RED, YELLOW = (0, 0, 255), (255, 0, 0), (255, 255, 0)


def coverage(line, smooth, width=5):
    style = cv2.LINE_AA if smooth else cv2.LINE_8
    return cv2.line(np.zeros(SHAPE, np.uint8), *line, 255, width, style)


def layer(colours, paper=(0, 0, 0, 0), smooth=False, opacity=1.0, width=5):
    """Paint the lines one over the other, as an editor does."""
    canvas = PIL.Image.new("RGBA", SHAPE[::-1], paper)
    for line, colour in zip(LINES, colours, strict=True):
        stroke = PIL.Image.new("RGBA", canvas.size, colour)
        stroke.putalpha(PIL.Image.fromarray((coverage(line, smooth, width) * opacity).astype("u1")))
        canvas.alpha_composite(stroke)
    return canvas


def numbered(numbers, width=5):
    labels = np.zeros(SHAPE, np.uint8)
    for line, number in zip(LINES, numbers, strict=True):
        labels[coverage(line, False, width) > 0] = number
    return labels


def saved(picture, folder, name="strokes.png"):
    picture.save(folder / name)
    return folder / name


@pytest.mark.parametrize("paper", [(0, 0, 0, 0), (255, 255, 255, 0), "white", "black"])
@pytest.mark.parametrize(
    ("smooth", "opacity", "width"), [(False, 1, 5), (False, 1, 1), (True, 1, 5), (True, 0.6, 5)]
)
def test_colours_are_numbered_from_dark_to_bright(paper, smooth, opacity, width, tmp_path):
    path = saved(layer((RED, YELLOW, BLUE), paper, smooth, opacity, width), tmp_path)
    labels, colours = read_seeds(path, LIKE)
    expected = numbered((2, 3, 1), width)
    assert len(colours) == 3
    assert colours == ("#0000ff", "#ff0000", "#ffff00") or opacity < 1
    both = (labels > 0) & (expected > 0)
    assert both.sum() > 0.8 * np.count_nonzero(expected)
    assert (labels == expected)[both].mean() > 0.99
    assert smooth or np.array_equal(labels, expected)


def test_black_and_white_paint_on_a_transparent_layer_are_classes(tmp_path):
    path = saved(layer(("white", "black", "white")), tmp_path)
    assert np.array_equal(read_seeds(path, LIKE).labels, numbered((2, 1, 2)))


def test_a_small_dab_of_a_colour_between_two_others_is_a_class(tmp_path):
    canvas = layer((RED, YELLOW, RED))
    canvas.paste((255, 128, 0, 255), (5, 60, 10, 65))
    labels, colours = read_seeds(saved(canvas, tmp_path), LIKE)
    assert colours == ("#ff0000", "#ff8000", "#ffff00")
    assert (labels[60:65, 5:10] == 2).all()


def test_visible_grays_are_paints(tmp_path):
    path = saved(PIL.Image.fromarray(numbered((255, 128, 255))), tmp_path)
    assert np.array_equal(read_seeds(path, LIKE).labels, numbered((2, 1, 2)))


@pytest.mark.parametrize("mode", ["L", "P", "RGB"])
def test_label_numbers_are_kept(mode, tmp_path):
    picture = PIL.Image.fromarray(numbered((4, 1, 2)))
    if mode == "P":
        picture.putpalette([0, 0, 0, *YELLOW, *RED, 9, 9, 9, *BLUE])
    labels, colours = read_seeds(saved(picture.convert(mode), tmp_path), LIKE)
    assert np.array_equal(labels, numbered((4, 1, 2)))
    assert colours == ()


def test_strokes_in_a_volume_are_turned_to_the_scans_axes(tmp_path):
    seeds = np.random.default_rng(0).integers(0, 3, (5, 6, 7)).astype(np.uint8)
    nibabel.Nifti1Image(seeds.astype("f4"), np.eye(4)).to_filename(tmp_path / "scan.nii")
    flipped = nibabel.Nifti1Image(seeds, np.eye(4)).as_reoriented([[0, -1], [1, 1], [2, 1]])
    flipped.to_filename(tmp_path / "seeds.nii")
    scan = fuzzyseg.read(tmp_path / "scan.nii")
    assert np.array_equal(read_seeds(tmp_path / "seeds.nii", scan).labels, scan.data)


@pytest.mark.parametrize(
    ("picture", "name", "cause"),
    [
        (layer((RED, YELLOW, BLUE), "white").convert("RGB"), "a.jpg", "JPEG"),
        (PIL.Image.new("RGBA", SHAPE[::-1]), "a.png", "no strokes"),
        (PIL.Image.new("RGB", SHAPE[::-1], "white"), "a.png", "no strokes"),
        (PIL.Image.fromarray(data.astronaut()[:400:5, :500:5]), "a.png", "too many colours"),
        (PIL.Image.fromarray(data.camera()[:400:5, :500:5]), "a.png", "too many colours"),
        (PIL.Image.fromarray(data.coffee()[-80:, :100]), "a.png", "too many colours"),
        (layer((RED, YELLOW, BLUE)).crop((0, 0, 90, 80)), "a.png", "another grid"),
    ],
)
def test_files_that_are_not_strokes_are_refused(picture, name, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        read_seeds(saved(picture, tmp_path, name), LIKE)
