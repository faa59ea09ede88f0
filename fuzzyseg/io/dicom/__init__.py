"""DICOM files and series. Images come out in the order T, Z, Y, X, colour.

No tag is kept: results inherit only positions and spacing.
"""

from fuzzyseg.io.dicom.assemble import open_file, open_series

__all__ = ["open_file", "open_series"]
