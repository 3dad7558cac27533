"""What the command prints: results, notes, and a progress bar that only a terminal gets."""

import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import typer

QUIET_SECONDS = 1.5

_display = ExitStack()


def show(result: str | bytes) -> None:
    """Print a result on standard output: text as a line, bytes as they are."""
    _display.close()
    # A notebook's output takes only text.
    as_text = isinstance(result, bytes) and not hasattr(sys.stdout, "buffer") and result.decode()
    typer.echo(as_text or result, nl=isinstance(result, str))


def note(message: str) -> None:
    """Print a remark or an error on standard error."""
    from slicewise.findings import printable

    _display.close()
    typer.echo("\n".join(map(printable, message.split("\n"))), err=True)


def warn(message: Warning | str, *source: Any, **place: Any) -> None:
    """Print a warning without the line of source that raised it."""
    from slicewise.findings import printable

    print(f"Warning: {printable(message)}", file=sys.stderr)  # A running bar takes this over.


@contextmanager
def showing_progress() -> Iterator[None]:
    """On a terminal, show a bar once the work has taken a while, until something is printed."""
    with _display:
        if sys.stderr.isatty():
            _start_bar()
        yield


def _start_bar() -> None:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeElapsedColumn

    from slicewise.data.loop import progress

    columns = ("{task.description}", BarColumn(), TaskProgressColumn(), TimeElapsedColumn())
    bar = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    waiting = bar.add_task("Working", total=None)

    def track(results: Iterable[Any], total: int) -> Iterator[Any]:
        task = bar.add_task("Going through the rows", total=total)
        bar.update(waiting, visible=False)
        try:
            for result in results:
                bar.advance(task)
                yield result
        finally:
            bar.remove_task(task)
            bar.update(waiting, visible=True)

    timer = threading.Timer(QUIET_SECONDS, bar.start)
    _display.callback(progress.reset, progress.set(track))
    for step in (bar.live.stop, timer.join, timer.cancel):  # Run in reverse.
        _display.callback(step)
    timer.start()
