"""Arrays with geometry: masks, features, noise and neighbourhoods. Knows nothing of files."""
