"""Names that both the writers and the readers of an output folder need."""

from __future__ import annotations

from pathlib import Path

RECORD_SUFFIX = "_run.json"
PREVIEW_SUFFIX = "_preview.png"
THUMBNAIL_KEY = "thumbnail"  # The preview's text chunk that holds it.


def record_path(folder: Path, stem: str) -> Path:
    """Return where the run record of `stem` lies."""
    return folder / f"{stem}{RECORD_SUFFIX}"
