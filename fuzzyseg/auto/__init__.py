"""The default method: a small `Decision` made from a sample of tiles, then applied locally."""
