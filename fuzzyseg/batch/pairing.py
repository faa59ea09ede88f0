"""Match each image with its mask, or its seeds, from a folder that mirrors the inputs."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from fuzzyseg.batch.job import Job
from fuzzyseg.errors import InputError
from fuzzyseg.io.reading import one_source
from fuzzyseg.io.sources import Source, sources_in


def pair_by_name(
    places: Sequence[tuple[Path, Source]], folder: Path, role: str
) -> list[Path | None]:
    """Return, for each source and its subfolder, the file `<stem>` or `<stem>_<role>` there."""

    @cache
    def by_stem(subfolder: Path) -> dict[str, list[Path]]:
        index = defaultdict(list)
        for source in sources_in(folder / subfolder) if (folder / subfolder).is_dir() else ():
            index[source.stem].append(source.path)
        return index

    pairs: list[Path | None] = []
    missing = []
    for subfolder, source in places:
        index = by_stem(subfolder)
        found = [*index.get(source.stem, ()), *index.get(f"{source.stem}_{role}", ())]
        found = [path for path in found if not path.samefile(source.path)]
        found = [path for path in found if path.name == source.path.name] or found
        if len(found) > 1:
            raise InputError(
                f"{found[0]} and {found[1]} both match {source.path}; keep one as its {role}"
            )
        if not found:
            missing.append(str(source.path))
        pairs += found
    if missing:
        listed = ", ".join(missing[:5]) + (f" and {len(missing) - 5} more" * (len(missing) > 5))
        raise InputError(
            f"{folder} has no {role} for {listed}; "
            f"name each like its image, with or without _{role}, in the same subfolder"
        )
    return pairs


def check_sizes(jobs: Iterable[Job]) -> None:
    """Refuse, from the headers alone, a mask or seeds that cannot be on their image's grid."""
    for job in jobs:
        for path in filter(None, (job.mask, job.seeds)):
            theirs, ours = _grid(one_source(path, stack=True)), None
            with suppress(InputError):  # A bad image fails alone, in its turn.
                ours = _grid(job.sources[0])
            # Axes may be in another order, and one mask may serve every frame.
            if ours and Counter(theirs) - Counter(ours):
                mask, image = (" × ".join(map(str, grid)) for grid in (theirs, ours))
                raise InputError(
                    f"{path} is {mask} but {job.sources[0].path} is {image}; put both on one grid"
                )


def _grid(source: Source) -> list[int]:
    header = source.peek()
    return [n for n in (header.shape[:-1] if header.channels > 1 else header.shape) if n > 1]
