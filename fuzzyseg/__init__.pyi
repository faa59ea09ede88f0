from . import cluster as cluster
from . import metrics as metrics
from . import plot as plot
from . import postprocess as postprocess
from .batch import segment_folder as segment_folder
from .errors import InputError as InputError
from .image.container import Image as Image
from .io import read as read
from .model import Model as Model
from .result import Segmentation as Segmentation
from .segmentation import segment as segment
from .shared import fit_shared as fit_shared

__version__: str
