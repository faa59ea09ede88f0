import nibabel as nib
import numpy as np
import PIL.Image
import pytest
import SimpleITK as sitk

from fuzzyseg import InputError, read
from scans import dicom, itk_volume, save

NOISE = np.random.default_rng(0).integers(0, 256, (6, 64, 64), np.uint8)
PICTURES = ["png", "jpg", "bmp", "gif", "webp", "pgm", "tif"]
VOLUMES = ["nii", "nii.gz", "nrrd", "mha", "packed.mha", "packed.nrrd", "mgz", "npy", "dcm"]


def make(folder, suffix):
    path = folder / f"a.{suffix}"
    if suffix in PICTURES:
        PIL.Image.fromarray(NOISE[0]).save(path)
    elif suffix == "npy":
        np.save(path, NOISE)
    elif suffix == "mgz":
        nib.MGHImage(NOISE, np.eye(4)).to_filename(path)
    elif suffix == "dcm":
        save(path, dicom(NOISE))
    else:
        sitk.WriteImage(itk_volume(NOISE), path, useCompression="packed" in suffix)
    return path


def refusal(path, **options):
    with pytest.raises(InputError) as caught:
        read(path, **options)
    message = str(caught.value)
    assert str(path) in message
    assert "\n" not in message
    return message.replace(str(path), "")


@pytest.mark.parametrize("suffix", PICTURES + VOLUMES)
def test_a_cut_file_gets_one_line_and_libraries_stay_silent(tmp_path, capfd, caplog, suffix):
    path = make(tmp_path, suffix)
    whole = path.read_bytes()
    for length in (len(whole) * 2 // 3, len(whole) - 200):
        path.write_bytes(whole[:length])
        assert "truncated" in refusal(path)
    for length in (1, 10, 30, 140, 200):
        path.write_bytes(whole[:length])
        refusal(path)
    assert capfd.readouterr() == ("", "")
    assert not caplog.records


@pytest.mark.parametrize("suffix", PICTURES + VOLUMES)
def test_the_limit_is_checked_before_the_pixels_are_read(tmp_path, suffix):
    path = make(tmp_path, suffix)
    assert "too large" in refusal(path, max_pixels=64 * 64 - 1)


def test_an_image_larger_than_memory_is_refused_whatever_the_limit(tmp_path):
    header = nib.Nifti1Header()
    header.set_data_shape((30000, 30000, 30000))
    (tmp_path / "a.nii").write_bytes(header.binaryblock)
    assert "this machine has" in refusal(tmp_path / "a.nii", max_pixels=10**15)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.png", b"", "is empty"),
        ("a.png", b"<html>Sign in</html>", "not an image"),
        ("a.nii.gz", b"version https://git-lfs.github.com/spec/v1", "not an image"),
        ("a.raw", b"voxels", "--raw-shape"),
        ("a.xyz", b"text", "format is unknown"),
        ("a.heic", b"anything", "export it as JPEG"),
        ("a.jpg", b"\0\0\0\x18ftypheic", "HEIC"),
        ("a.czi", b"ZISRAWFILE", "bfconvert"),
        ("a.nd2", b"anything", "bfconvert"),
        ("a.lif", b"anything", "bfconvert"),
        ("a.dng", b"II*\0", "camera raw"),
    ],
)
def test_the_cause_is_named(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    assert cause in refusal(tmp_path / name)


def test_missing_paths_and_empty_folders(tmp_path):
    assert "does not exist" in refusal(tmp_path / "a.png")
    assert "holds no images" in refusal(tmp_path)


@pytest.mark.parametrize("array", [np.zeros(5), np.zeros((5, 5), complex), np.full((5, 5), None)])
def test_arrays_that_are_not_images(tmp_path, array):
    np.save(tmp_path / "a.npy", array)
    assert "not an image" in refusal(tmp_path / "a.npy")
