import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from fuzzyseg_cli.main import run
from scenes import paint, three_regions

TRUTH = three_regions((120, 160))
COLOURS = np.array([(200, 40, 40), (30, 90, 200), (240, 220, 60)])
SHARES = np.bincount(TRUTH.ravel())[1:] / TRUTH.size


@pytest.fixture
def colours_of(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def colours_of(pixels, *options):
        Image.fromarray(pixels).save("p.png")
        assert run(["palette", "p.png", "--json", *options]) == 0
        found = json.loads(capsys.readouterr().out)["colours"]
        return [one["rgb"] for one in found], [one["share"] for one in found]

    return colours_of


def test_colours_come_by_share_and_are_drawn(colours_of):
    colours, shares = colours_of(paint(TRUTH, COLOURS).astype(np.uint8), "-c", "3")
    np.testing.assert_allclose(colours, COLOURS, atol=1.5)
    np.testing.assert_allclose(shares, SHARES)
    bar = np.asarray(Image.open("fuzzyseg_out/p_palette.png"))[0]
    np.testing.assert_allclose(
        [(bar == colour).all(axis=1).mean() for colour in colours], SHARES, atol=0.01
    )


def test_medoids_occur_in_the_picture_where_means_do_not(colours_of):
    rng = np.random.default_rng(0)
    pixels = (COLOURS[TRUTH - 1] + rng.choice([-15, -9, 9, 15], (*TRUTH.shape, 3))).astype(np.uint8)
    present = pixels.reshape(-1, 3).tolist()
    assert not any(colour in present for colour in colours_of(pixels, "-c", "3")[0])
    assert all(colour in present for colour in colours_of(pixels, "-c", "3", "--medoids")[0])


@pytest.mark.parametrize("options", [[], ["--medoids"]])
def test_a_logo_gives_its_own_few_colours_and_not_the_transparent_one(colours_of, options):
    pixels = np.dstack([COLOURS[TRUTH - 1], 255 * (TRUTH > 1)]).astype(np.uint8)
    colours, shares = colours_of(pixels, *options)
    assert colours == COLOURS[1:].tolist()
    np.testing.assert_allclose(shares, SHARES[1:] / SHARES[1:].sum())


def test_gray_pictures_of_any_depth_give_grays(colours_of):
    assert colours_of(np.full((4, 5), 77, np.uint8)) == ([[77] * 3], [1])
    assert colours_of(np.array([[0, 0, 128 * 257]], np.uint16))[0] == [[0] * 3, [128] * 3]


def test_what_is_no_picture_is_refused(colours_of, capsys):
    np.save("volume.npy", np.zeros((6, 7, 8)))
    assert run(["palette", "volume.npy"]) == 1
    assert "not one RGB or gray picture" in capsys.readouterr().err
    assert not Path("fuzzyseg_out").exists()
