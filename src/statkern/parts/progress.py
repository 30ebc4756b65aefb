"""Reports of how far a fit or a long pass has come."""

from collections.abc import Callable
from typing import Any, NamedTuple, Self, TypeAlias


class Progress(NamedTuple):
    """What a callable given as `progress=` receives: at the start of each pass, and after each part.

    Attributes
    ----------
    task : str
        The class or function at work.
    pass_number : int
        From 1.
    done : int
        The batches or chunks of this pass that are finished. To a fit, an array in memory is one.
    total : int or None
        How many the pass has: None until the batches have been counted.

    Examples
    --------
    >>> model = stk.GaussianNB().fit([[1], [2], [5], [7]], [0, 0, 1, 1], progress=print)
    Progress(task='GaussianNB', pass_number=1, done=0, total=1)
    Progress(task='GaussianNB', pass_number=1, done=1, total=1)
    """

    task: str  # the class or function at work
    pass_number: int  # from 1
    done: int  # batches or chunks of this pass; an array in memory is one
    total: int | None  # None until the batches have been counted


ProgressOption: TypeAlias = bool | Callable[[Progress], object] | None


class Reporter:
    """Turns passes and parts into events. As a context, it closes its bar however the work ends."""

    def __init__(self, task: str, progress: ProgressOption) -> None:
        if not (progress is None or isinstance(progress, bool) or callable(progress)):
            raise TypeError(f"progress must be True, False or a callable, not {progress!r:.60}")
        self._listener = progress if callable(progress) else self._draw if progress else None
        self._latest = Progress(task, 0, 0, None)
        self._bar: Any = None

    @property
    def is_heard(self) -> bool:
        return self._listener is not None

    def start_pass(self, total: int | None) -> None:
        if self._listener is not None:
            self._latest = Progress(self._latest.task, self._latest.pass_number + 1, 0, total)
            self._listener(self._latest)

    def finish_part(self) -> None:
        if self._listener is not None:
            self._latest = self._latest._replace(done=self._latest.done + 1)
            self._listener(self._latest)

    def _draw(self, event: Progress) -> None:
        # One bar serves all passes, and grows by a pass at a time: a fit cannot know how many it will take.
        if self._bar is None:
            from tqdm.auto import tqdm

            self._bar = tqdm(desc=event.task, total=event.total, unit="part")
        if event.done:
            self._bar.update()
        else:
            self._bar.total = event.total and self._bar.n + event.total
            self._bar.set_postfix_str(f"pass {event.pass_number}", refresh=False)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *raised: object) -> None:
        if self._bar is not None:
            self._bar.close()
