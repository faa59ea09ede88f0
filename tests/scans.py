"""Generated medical files, and SimpleITK's view of where a volume lies."""

import numpy as np
import SimpleITK as sitk
from pydicom import Dataset, uid
from pydicom.dataset import FileMetaDataset
from scipy.spatial.transform import Rotation

PATIENT = "Secret^Name"
TURN = Rotation.from_euler("xyz", (0.2, -0.15, 0.3)).as_matrix()
START = np.array([-20.0, 11.5, 3.25])
STEPS = (0.6, 0.9, 2.0)
FLIP = np.diag([-1.0, -1.0, 1.0, 1.0])


def numbered(shape=(5, 6, 8), dtype=np.int16):
    """Return an array in which no two values are equal."""
    return np.arange(1, np.prod(shape) + 1).reshape(shape).astype(dtype)


def xyz_affine():
    """Return the oblique grid, from X, Y, Z indices to RAS."""
    return FLIP @ np.vstack([np.column_stack([TURN * STEPS, START]), (0, 0, 0, 1)])


def itk_volume(zyx, **options):
    volume = sitk.GetImageFromArray(zyx, **options)
    volume.SetSpacing(STEPS)
    volume.SetOrigin(START)
    volume.SetDirection(TURN.ravel())
    return volume


def assert_same_place(one, other):
    assert one.GetSize() == other.GetSize()
    for part in ("GetOrigin", "GetSpacing", "GetDirection"):
        np.testing.assert_allclose(getattr(one, part)(), getattr(other, part)(), atol=1e-4)


def tags(**values):
    dataset = Dataset()
    dataset.update(values)
    return dataset


def dicom(pixels, depth=0.0, shift=0.0, *, series="1", photometric="MONOCHROME2", bits=0, **values):
    """Return a CT image `depth` mm along the oblique grid's normal, `shift` mm down its columns."""
    dataset = tags(
        PatientName=PATIENT,
        Modality="CT",
        SOPClassUID=uid.CTImageStorage,
        SeriesInstanceUID=f"1.2.3.{series}",
        SeriesNumber=series,
        ImagePositionPatient=(START + TURN @ (0, shift, depth)).round(5).tolist(),
        ImageOrientationPatient=TURN[:, :2].T.ravel().round(8).tolist(),
        PixelSpacing=[STEPS[1], STEPS[0]],
        SliceThickness=1.0,
    )
    dataset.file_meta = FileMetaDataset()
    dataset.set_pixel_data(pixels, photometric, bits or 8 * pixels.itemsize)
    dataset.update(values)
    return dataset


def save(path, dataset):
    path.parent.mkdir(exist_ok=True)
    dataset.save_as(path, enforce_file_format=True)
    return path


def save_series(folder, volume, depths=None, tilt=0.0, prefix="IM", **values):
    """Save slices under names, and instance numbers, that do not follow their positions."""
    depths = np.arange(len(volume)) * STEPS[2] if depths is None else depths
    for index, number in enumerate(np.random.default_rng(0).permutation(len(volume)).tolist()):
        shift = depths[index] * np.tan(np.radians(tilt))
        dataset = dicom(volume[index], depths[index], shift, InstanceNumber=number, **values)
        save(folder / f"{prefix}{number}", dataset)
    return folder
