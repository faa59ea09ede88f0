import pytest

from fuzzyseg.chunked import grid, store, zarr_writer


@pytest.fixture
def small_blocks(monkeypatch):
    """Cut small files as large ones are cut."""
    monkeypatch.setattr(grid, "BLOCK_VALUES", 1 << 15)
    monkeypatch.setattr(store, "PIECE_BYTES", 40_000)
    monkeypatch.setattr(zarr_writer, "SMALLEST_LEVEL", 8)
