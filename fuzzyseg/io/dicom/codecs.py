"""A pydicom plugin for imagecodecs, which decodes lossless JPEG and JPEG-LS without a GPL part."""

from __future__ import annotations

from functools import cache
from typing import Any

import imagecodecs
import numpy as np
from pydicom import uid
from pydicom.pixels import get_decoder
from pydicom.pixels.decoders.base import Decoder, DecodeRunner

_CODECS = {
    **dict.fromkeys((uid.JPEGLossless, uid.JPEGLosslessSV1, uid.JPEGExtended12Bit), "jpeg_decode"),
    **dict.fromkeys(uid.JPEGLSTransferSyntaxes, "jpegls_decode"),
    **dict.fromkeys(uid.JPEG2000TransferSyntaxes, "jpeg2k_decode"),
    uid.RLELossless: "dicomrle_decode",
}


@cache
def decoder_for(syntax: uid.UID) -> Decoder:
    """Return a decoder of our own where there is a codec, so that pydicom's stay as they are."""
    if syntax not in _CODECS:
        return get_decoder(syntax)
    decoder = Decoder(syntax)
    decoder.add_plugin("imagecodecs", (__name__, "decode_frame"))
    return decoder


def is_available(syntax: uid.UID) -> bool:
    """pydicom asks this of every plugin."""
    return syntax in _CODECS


def decode_frame(encoded: bytes, runner: DecodeRunner) -> bytes:
    codec = _CODECS[runner.transfer_syntax]
    decode = getattr(imagecodecs, codec)
    if codec == "dicomrle_decode":
        runner.set_option("planar_configuration", 1)
        return bytes(decode(encoded, runner.pixel_dtype))
    options: dict[str, Any] = {}
    if runner.samples_per_pixel == 3:
        runner.set_option("planar_configuration", 0)
        if runner.photometric_interpretation in ("YBR_ICT", "YBR_RCT"):
            runner.set_option("photometric_interpretation", "RGB")
        if codec == "jpeg_decode":  # pydicom converts the colours itself, as the tags say.
            options = {"colorspace": "RGB", "outcolorspace": "RGB"}
    return np.asarray(decode(encoded, **options)).astype(runner.pixel_dtype, copy=False).tobytes()
