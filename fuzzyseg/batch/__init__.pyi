from .job import Outcome as Outcome
from .runner import Progress as Progress
from .study import Study as Study
from .study import segment_folder as segment_folder
