import json
import shutil

import imageio.v3 as iio
import nibabel
import numpy as np
import pytest
import tifffile
from PIL import Image

import fuzzyseg
from fuzzyseg.errors import InputError
from fuzzyseg.output import save
from fuzzyseg.postprocess import Steps, apply
from scans import save_series
from scenes import paint, three_regions
from studies import TRUTH, contents, csv_rows, picture, put


def fit(image, n_classes=3, **options):
    return fuzzyseg.segment(image, n_classes, method="fcm", **options)


@pytest.fixture
def scan(tmp_path):
    return put(tmp_path / "scan.png")


def test_a_picture_gets_labels_heatmaps_a_preview_and_a_record(tmp_path, scan):
    result, out = fit(fuzzyseg.read(scan)), tmp_path / "out"
    paths = result.save(out)
    ends = ["heatmap_1.png", "heatmap_2.png", "heatmap_3.png", "labels.png", "preview.png"]
    assert paths == sorted(out.iterdir()) == [out / f"scan_{end}" for end in [*ends, "run.json"]]
    assert (iio.imread(out / "scan_labels.png") == TRUTH).all()
    heatmap = np.asarray(Image.open(out / "scan_heatmap_2.png"))
    assert np.abs(heatmap - 255 * result.memberships[1]).max() <= 0.501
    record = json.loads(paths[-1].read_text())
    assert record["centers"] == result.centers.tolist()
    assert [one["count"] for one in record["classes"]] == np.bincount(TRUTH.ravel())[1:].tolist()
    assert record["mean_uncertainty"] == pytest.approx(
        1 - result.memberships.max(0).mean(), abs=1e-4
    )


def test_floats_masks_and_colour_tables_come_on_request(tmp_path):
    result = fit(picture())
    result.save(tmp_path, memberships=True, masks=True, names=["a b", 'c"', "d"])
    assert (tifffile.imread(tmp_path / "image_membership_3.tif") == result.memberships[2]).all()
    assert (iio.imread(tmp_path / "image_mask_2.png") == 255 * (TRUTH == 2)).all()
    assert '2 230 159 0 1 1 1 "c\'"' in (tmp_path / "image_itksnap.txt").read_text().splitlines()
    assert "1 a_b 0 114 178 255" in (tmp_path / "image_slicer.ctbl").read_text().splitlines()


def test_a_volume_gets_memberships_on_its_grid_and_sizes_in_its_unit(tmp_path):
    truth, affine = three_regions((10, 12, 14)), np.diag([-0.5, 2, 3, 1])
    volume = nibabel.Nifti1Image(paint(truth).astype(np.float32), affine)
    volume.header.set_xyzt_units("mm")
    nibabel.save(volume, tmp_path / "T1.nii.gz")
    result = fit(fuzzyseg.read(tmp_path / "T1.nii.gz"))
    record = json.loads(result.save(tmp_path / "out")[-1].read_text())
    assert record["size_unit"] == "mm^3"
    assert record["classes"][1]["size"] == pytest.approx(3 * (truth == 2).sum())
    written = nibabel.load(tmp_path / "out/T1_membership_2.nii.gz")
    assert (written.affine == affine).all()
    assert ((written.get_fdata() > 0.5) == (truth == 2)).all()


def test_objects_and_fractions_count_each_uneven_slice_with_its_own_thickness(tmp_path):
    volume = np.zeros((12, 10, 10), np.int16)
    volume[1:4, 2:6, 2:6] = volume[8:11, 2:6, 2:6] = 500
    save_series(tmp_path / "ct", volume, np.r_[0:6, 6:24:3].astype(float), PixelSpacing=[1, 1])
    done = apply(fit(fuzzyseg.read(tmp_path / "ct"), 2, mask=None), Steps(objects=2))
    record = json.loads(save(done, tmp_path / "out")[-1].read_text())
    rows = csv_rows(tmp_path / "out/ct_objects.csv")
    assert [float(row["volume_mm3"]) for row in rows] == pytest.approx([48, 144])
    assert record["classes"][1]["fraction"] == pytest.approx(192 / 2300)


def test_a_new_result_removes_the_stale_files_but_no_edited_one(tmp_path, scan):
    out = tmp_path / "out"
    fit(fuzzyseg.read(scan), 5).save(out)
    (out / "scan_heatmap_5.png").write_bytes(b"mine")
    fit(fuzzyseg.read(scan), 3).save(out)
    assert not (out / "scan_heatmap_4.png").exists()
    assert (out / "scan_heatmap_5.png").read_bytes() == b"mine"


@pytest.mark.parametrize("name", ["scan_labels.png", "scan_run.json"])
def test_an_edited_file_stops_the_whole_save_unless_overwritten(tmp_path, scan, name):
    out = tmp_path / "out"
    fit(fuzzyseg.read(scan), 2).save(out)
    (out / name).write_bytes((out / name).read_bytes().replace(b"class 1", b"mine") + b" ")
    before = contents(out)
    with pytest.raises(InputError, match=f"{name} was edited"):
        fit(fuzzyseg.read(scan)).save(out)
    assert contents(out) == before
    fit(fuzzyseg.read(scan)).save(out, overwrite=True)
    assert (iio.imread(out / "scan_labels.png") == TRUTH).all()


def test_a_file_that_no_run_wrote_is_kept(tmp_path, scan):
    put(tmp_path / "out/scan_labels.png")
    with pytest.raises(InputError, match="is not fuzzyseg's"):
        fit(fuzzyseg.read(scan)).save(tmp_path / "out")
    assert list(contents(tmp_path / "out")) == ["scan_labels.png"]


def test_the_result_of_a_namesake_or_of_another_array_is_kept(tmp_path, scan):
    fit(fuzzyseg.read(scan)).save(tmp_path / "out")
    with pytest.raises(InputError, match=r"holds the result of .*scan\.png"):
        fit(fuzzyseg.read(put(tmp_path / "other/scan.png", seed=1))).save(tmp_path / "out")
    fit(picture(1)).save(tmp_path / "out")
    fit(picture(1), 2).save(tmp_path / "out")
    with pytest.raises(InputError, match="another array"):
        fit(picture(2)).save(tmp_path / "out")


def test_an_input_that_changed_or_moved_is_still_the_same_input(tmp_path, scan):
    fit(fuzzyseg.read(scan)).save(tmp_path / "out")
    fit(fuzzyseg.read(put(scan, seed=1))).save(tmp_path / "out")
    (tmp_path / "moved").mkdir()
    paths = fit(fuzzyseg.read(shutil.move(scan, tmp_path / "moved"))).save(tmp_path / "out")
    assert json.loads(paths[-1].read_text())["input"]["path"] == "../moved/scan.png"


def test_not_even_overwrite_replaces_an_input(tmp_path):
    source = put(tmp_path / "a_labels.png")
    before = contents(tmp_path)
    with pytest.raises(InputError, match="is an input"):
        fit(fuzzyseg.read(source)).save(tmp_path, stem="a", overwrite=True)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("names", ["a,b", "a,,b", "a,a,b"])
def test_wrong_names_are_refused_before_anything_is_written(tmp_path, names):
    with pytest.raises(InputError, match="names"):
        fit(picture()).save(tmp_path / "out", names=names)
    assert not contents(tmp_path)
