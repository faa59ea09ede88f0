"""The fuzzyseg command."""
