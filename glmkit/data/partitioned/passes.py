"""Runs a function over the partitions of a Dask frame, on whichever scheduler is in use."""

import functools
import io
import math
import operator
import pickle
import sys
import time
import uuid
from collections.abc import Callable
from typing import Any, TypeVar, cast

import cloudpickle
import pandas as pd
from dask.base import get_scheduler
from dask.delayed import Delayed, delayed
from tqdm import tqdm

from glmkit import progress
from glmkit.threads import with_borrowed_threads

# Summaries are merged this many at a time, in the order of their partitions, so that every run rounds alike.
_FAN_IN = 8

T = TypeVar("T")


class Passes:
    """`count` is how many times all of the frame has been read."""

    def __init__(self, frame: Any) -> None:
        self.frame = frame
        self.count = 0
        self._began = self._ended = -math.inf

    @functools.cached_property
    def _partitions(self) -> list[Delayed]:
        return list(self.frame.to_delayed())

    def reduce(self, summarise: Callable[[pd.DataFrame], object], merge: Callable[..., object]) -> object:
        self.count += 1
        summary, merger = _task(summarise), _task(functools.partial(_merged, merge))
        level = steps = [summary(partition) for partition in self._partitions]
        while len(level) > 1:
            level = [merger(*level[i : i + _FAN_IN]) for i in range(0, len(level), _FAN_IN)]
        # A fit is a run of passes, and the delay before a bar is shown counts from the first of them.
        if (now := time.monotonic()) - self._ended > 0.5:
            self._began = now
        wait = max(self._began + progress.PATIENCE - now, 0.0)
        bar = tqdm(desc=f"Pass {self.count}", total=len(steps), unit="partition", delay=wait, leave=False)
        # It is Dask's own threads that share the cores.
        with bar:
            result = with_borrowed_threads(lambda: _compute(level[0], steps, bar.update))
        self._ended = time.monotonic()
        return result

    def first(self, summarise: Callable[[pd.DataFrame], object]) -> object:
        summaries = (_task(summarise)(partition).compute() for partition in self._partitions)
        return next((summary for summary in summaries if summary is not None), None)

    def lazily(self, function: Callable[[pd.DataFrame], T]) -> T:
        """A Dask Series or frame, aligned with this one."""
        meta = function(self.frame._meta)
        return cast(T, self.frame.map_partitions(_Shipped(function), meta=meta, enforce_metadata=False))


def _merged(merge: Callable[..., object], *summaries: object) -> object:
    present = [summary for summary in summaries if summary is not None]
    return functools.reduce(merge, present) if present else None


def _compute(total: Any, steps: list[Delayed], tick: Callable[[], object]) -> object:
    """The value of `total`, with a tick as each of the steps that lead to it is done."""
    client = getattr(get_scheduler(), "__self__", None)  # type: ignore[no-untyped-call]
    if not hasattr(client, "submit") or client is None:
        keys = {step.key for step in steps}
        return total.compute(callbacks=[(None, None, None, lambda key, *_: key in keys and tick(), None)])
    # A future keeps its value alive, so it is of a mark that a step is done, and not of the step's summary.
    result, *marks = client.compute([total, *(delayed(type, pure=False)(step) for step in steps)])
    try:
        for _ in sys.modules["distributed"].as_completed(marks, loop=client.loop, raise_errors=True):
            tick()
        return result.result()
    finally:
        client.cancel([result, *marks])


def _task(function: Callable[..., object]) -> Callable[..., Any]:
    """Makes tasks that share one copy of the function, which may hold every level of a cluster."""
    shared = delayed(_Shipped(function), name=f"glmkit-{uuid.uuid4().hex}", traverse=False)
    return functools.partial(delayed(operator.call, pure=False), shared)


class _Shipped:
    """A function that is sent to the workers.

    It may refer to the rows that it runs on, and so to the whole frame. That reference is not sent.
    """

    def __init__(self, function: Callable[..., object], token: str = "") -> None:
        self.function = function
        self.token = token or uuid.uuid4().hex

    def __call__(self, *arguments: object) -> object:
        return self.function(*arguments)

    def __dask_tokenize__(self) -> str:
        return self.token

    def __reduce__(self) -> tuple[object, ...]:
        _Frameless(packed := io.BytesIO()).dump(self.function)
        return _unpacked, (packed.getvalue(), self.token)


def _unpacked(packed: bytes, token: str) -> _Shipped:
    return _Shipped(pickle.loads(packed), token)


class _Frameless(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: object) -> object:
        return (Passes, (None,)) if isinstance(value, Passes) else super().reducer_override(value)
