"""Progress on stderr: a bar on a terminal, and plain lines in a log."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from fuzzyseg_cli import terminal

if TYPE_CHECKING:
    from fuzzyseg.batch import Progress

_SECONDS_BETWEEN_LINES = 5.0


@contextmanager
def show_progress() -> Iterator[Callable[[Progress], None]]:
    """Yield the `progress` callback of `segment_folder`. One image alone shows nothing."""
    with ExitStack() as stack:
        show = _Bar(stack) if sys.stderr.isatty() else _Lines()
        yield lambda progress: show(progress) if progress.total > 1 else None


class _Lines:
    def __init__(self) -> None:
        self.started = self.shown = 0.0

    def __call__(self, progress: Progress) -> None:
        now, left = time.monotonic(), progress.total - progress.done
        line = f"{progress.stage} {progress.done}/{progress.total}"
        if progress.done <= 1:  # The first image also loads the libraries.
            self.started = now
        if progress.outcome and progress.outcome.error:
            terminal.notice(f"{line}: {progress.outcome.name} failed")
        elif not progress.done or not left or now - self.shown >= _SECONDS_BETWEEN_LINES:
            if left and progress.done > 1:
                seconds = (now - self.started) / (progress.done - 1) * left
                line += f", {timedelta(seconds=round(seconds))} left"
            terminal.notice(line)
            self.shown = now


class _Bar:
    def __init__(self, stack: ExitStack) -> None:
        self.stack, self.failed = stack, 0
        self.bar: Any = None
        self.task = None

    def __call__(self, progress: Progress) -> None:
        if self.bar is None:
            from rich import progress as rich
            from rich.console import Console

            columns = (rich.BarColumn(), rich.MofNCompleteColumn(), rich.TimeRemainingColumn())
            bar = rich.Progress(
                "{task.description}",
                *columns,
                "left",
                "[red]{task.fields[failed]}",
                console=Console(stderr=True),
                transient=True,
                refresh_per_second=4,
            )
            self.bar = self.stack.enter_context(bar)
        if not progress.done:
            self.task = self.bar.add_task(progress.stage, total=progress.total, failed="")
        self.failed += bool(progress.outcome and progress.outcome.error)
        failed = f"{self.failed} failed" if self.failed else ""
        self.bar.update(self.task, completed=progress.done, failed=failed)
