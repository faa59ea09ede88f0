from .limits import MAX_PIXELS as MAX_PIXELS
from .masks import read_labels as read_labels
from .masks import read_mask as read_mask
from .reading import read as read
from .seeds import read_seeds as read_seeds
from .sources import Source as Source
from .sources import sources_at as sources_at
from .sources import sources_in as sources_in
