from .atomic import atomic_write as atomic_write
