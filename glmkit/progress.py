"""A progress bar for work that turns out to be slow."""

import time
from collections.abc import Iterable, Iterator, Sized
from typing import TypeVar

T = TypeVar("T")

PATIENCE = 2.0  # seconds


def progress(steps: Iterable[T], description: str, total: int | None = None) -> Iterator[T]:
    """Yield the steps, with a bar from the moment that they have taken longer than `PATIENCE`."""
    if isinstance(steps, Sized):
        total = len(steps)
    remaining = iter(steps)
    started = time.monotonic()
    for done, step in enumerate(remaining, 1):
        yield step
        if done != total and time.monotonic() - started > PATIENCE:
            # Quick fits do not need this import.
            from tqdm import tqdm

            with tqdm(remaining, description, total, initial=done, leave=False) as bar:
                yield from bar
