from .errors import InputError as InputError
from .image.container import Image as Image
from .io import read as read

__version__: str
