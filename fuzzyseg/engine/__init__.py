"""Rows of numbers to centres and memberships. Knows nothing of images or files."""
