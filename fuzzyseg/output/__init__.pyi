from .atomic import atomic_write as atomic_write
from .options import Outputs as Outputs
from .saving import save as save
