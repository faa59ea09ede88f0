import cv2
import imageio.v3 as iio
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nibabel import orientations
from scipy import ndimage

import fuzzyseg
from fuzzyseg import Image, postprocess
from fuzzyseg.output import save
from fuzzyseg.output.colours import class_colours
from fuzzyseg.output.planes import choose_planes
from scans import save_series
from scenes import paint, three_regions
from studies import TRUTH, picture


def draw(tmp_path, image, n_classes=3, names=(), **options):
    result = fuzzyseg.segment(image, n_classes, method="fcm", max_iter=5, **options)
    result.save(tmp_path, names=names, heatmaps=False, memberships=False, stem="p")
    return iio.imread(tmp_path / "p_preview.png")


def panel_boxes(figure):
    """Return (left, top, width, height) of each large block on the white sheet, row by row."""
    stats = cv2.connectedComponentsWithStats((figure.min(axis=2) < 255).astype(np.uint8))[2][1:]
    return [tuple(box[:4]) for box in stats if min(box[2:4]) > 40]


@pytest.mark.parametrize("means", [(40, 120, 210), ((90, 0, 0), (0, 150, 0), (200, 200, 250))])
def test_the_overlay_shows_each_class_in_its_legend_colour(tmp_path, means):
    figure = draw(tmp_path, picture(means=means))
    left, top, width, height = panel_boxes(figure)[1]
    zoom = width // TRUTH.shape[1]
    overlay = figure[top : top + height : zoom, left : left + width : zoom].astype(float)
    hues, colours = (x - x.mean(-1, keepdims=True) for x in (overlay, class_colours(3)[1:]))
    nearest = np.linalg.norm(hues[:, :, None] - 0.62 * colours, axis=-1).argmin(axis=-1)
    assert (nearest + 1 == TRUTH).all()
    assert all(
        (figure[top + height :] == c).all(axis=-1).sum() >= 400 for c in class_colours(3)[1:]
    )


def test_a_volume_shows_three_slices_at_true_aspect_with_a_heatmap_per_class(tmp_path):
    figure = draw(tmp_path, paint(three_regions((10, 40, 80))), spacing=(6, 1, 1))
    boxes = panel_boxes(figure)
    assert len(boxes) == 3 * 6
    assert [w / h for _, _, w, h in boxes[5::6]] == pytest.approx([2, 80 / 60, 40 / 60], rel=0.02)


def test_a_ball_in_a_tilted_uneven_series_looks_round_from_every_side(tmp_path):
    depths = np.concatenate([np.arange(0.0, 20), np.arange(20.0, 42, 2)])
    z, y, x = np.meshgrid(depths, np.arange(60), np.arange(60), indexing="ij")
    ball = np.hypot(np.hypot(z - 20, y + z * np.tan(np.radians(25)) - 39), x - 30) < 15
    save_series(
        tmp_path / "head", (100 + 900 * ball).astype(np.int16), depths, tilt=25, PixelSpacing=[1, 1]
    )
    figure = draw(tmp_path, fuzzyseg.read(tmp_path / "head"), 2, mask=None)
    for left, top, width, height in panel_boxes(figure)[4::5]:
        bright = figure[top : top + height, left : left + width].astype(int)
        narrow, wide = np.linalg.eigvalsh(np.cov(np.nonzero(bright[..., 1] - bright[..., 2] > 150)))
        assert wide / narrow < 1.2


@given(st.permutations(range(3)), st.lists(st.sampled_from([1, -1]), min_size=3, max_size=3))
def test_slices_are_anatomical_however_the_volume_is_stored(order, signs):
    ras = np.arange(1, 5 * 7 * 9 + 1).reshape(5, 7, 9)
    turn = np.column_stack([order, signs])
    stored = orientations.apply_orientation(ras, turn)
    image = Image(stored, affine=orientations.inv_ornt_aff(turn, ras.shape))
    planes = choose_planes(image, stored, 100)
    assert [plane.sides for plane in planes] == ["AR", "SR", "SA"]
    for plane, cut in zip(planes, (ras[:, :, 4], ras[:, 3], ras[2]), strict=True):
        assert (plane.orient(stored[plane.index]) == cut.T[::-1, ::-1]).all()


def test_a_single_slice_is_turned_upright_too():
    x_by_y = np.arange(12).reshape(3, 4)
    (plane,) = choose_planes(Image(x_by_y, affine=np.diag([-1, 1, 1, 1])), x_by_y, 100)
    assert (plane.caption, plane.sides) == ("axial", "AR")
    assert (plane.orient(x_by_y[plane.index]) == np.rot90(x_by_y)).all()


def test_slices_pass_through_a_small_masked_region():
    labels = np.zeros((90, 90, 90), np.uint8)
    labels[3, 6, 81] = 1
    assert all(labels[plane.index].any() for plane in choose_planes(Image(labels), labels, 100))


def noise(*shape):
    return np.random.default_rng(0).random(shape)


@pytest.mark.parametrize(
    ("image", "options"),
    [
        (noise(1, 9), {}),
        (noise(2, 5000), {}),
        (noise(3400, 6), {}),
        (noise(1, 20, 20), {"channel_axis": None}),
        (noise(20, 20) * 1e30, {}),
        (np.where(noise(20, 20) < 0.2, np.nan, noise(20, 20).T), {}),
        (noise(2, 20, 20), {"channel_axis": 0}),
        (noise(20, 7, 20), {"channel_axis": 1}),
        ((noise(20, 20, 3) * 65535).astype(np.uint16), {}),
        (noise(30, 30), {"n_classes": 300}),
        (noise(8, 8, 8), {"n_classes": 9}),
        (Image(noise(5, 20, 20), time_axis=0, spacing=(1e-4, 3e-4), unit="um"), {}),
        (Image(noise(6, 7, 8, 3), time_axis=3, affine=np.eye(4)), {}),
        (noise(20, 20), {"names": ["白質", "x" * 500, "é\n\x1b"]}),
    ],
)
def test_any_image_gives_a_figure_of_a_sane_size(tmp_path, image, options):
    height, width, _ = draw(tmp_path, image, **options).shape
    assert 100 < height < 2600
    assert 400 < width < 2600


@pytest.mark.parametrize("shape", [(48, 64), (12, 48, 64)])
def test_objects_are_outlined_in_a_panel_of_their_own(tmp_path, shape):
    result = fuzzyseg.segment(paint(three_regions(shape)), 3)
    save(postprocess.apply(result, postprocess.Steps(objects=3)), tmp_path, memberships=False)
    figure = iio.imread(tmp_path / "image_preview.png")
    left, top, width, height = panel_boxes(figure)[3 if len(shape) == 2 else 6]
    is_coloured = np.ptp(figure[top : top + height, left : left + width], axis=-1) > 50
    enclosed = ndimage.binary_fill_holes(is_coloured)
    assert is_coloured.mean() < 0.02
    assert enclosed.mean() == pytest.approx((TRUTH == 3).mean(), abs=0.01)
