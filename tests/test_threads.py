"""A fit leaves BLAS's threads as it found them."""

import itertools
import sys
import threading

import pytest
from threadpoolctl import ThreadpoolController

import glmkit as gk
from glmkit import threads

BLAS = ThreadpoolController().select(user_api="blas")
pytestmark = pytest.mark.skipif(not BLAS.lib_controllers, reason="This BLAS has no threads to control.")


def counts():
    return [library.num_threads for library in BLAS.lib_controllers]


def fit():
    gk.ols("y ~ x", {"x": [1.0, 2, 3, 5], "y": [1.0, 3, 2, 6]})


def interrupted_at(moment):
    """Whether a fit lasted until this line or call in the code that lends the threads, where it gets a Ctrl-C."""
    events = itertools.count()

    def trace(frame, *_):
        if frame.f_code.co_filename != threads.__file__:
            return None
        if next(events) == moment:
            raise KeyboardInterrupt
        return trace

    previous = sys.gettrace()
    sys.settrace(trace)
    try:
        fit()
    except KeyboardInterrupt:
        return True
    finally:
        sys.settrace(previous)
    return False


def test_a_ctrl_c_at_any_moment_gives_the_threads_back():
    with BLAS.limit(limits=2):
        before = counts()
        for moment in range(2000):
            if not interrupted_at(moment):
                break
            assert counts() == before
            assert set(threads.with_borrowed_threads(counts)) == {1}
    assert 20 < moment < 1999


def test_another_thread_can_limit_blas_after_a_fit():
    fit()
    seen = []

    def limit():
        with BLAS.limit(limits=1):
            seen.extend(counts())

    thread = threading.Thread(target=limit)
    thread.start()
    thread.join()
    assert set(seen) == {1}
