"""Delimited text tables: read as people save them, turned into features, and written back."""
