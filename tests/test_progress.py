"""Progress bars, against a clock that the tests move."""

import itertools
from types import SimpleNamespace

import pytest
from specimens import ENGEL, NILE, VOTERS
from tqdm import tqdm

import glmkit as gk
from glmkit import progress as module
from glmkit.inference import bootstrap
from glmkit.progress import PATIENCE, progress

SLOW_WORK = {
    "Bootstrap": lambda: gk.ols("food ~ income", ENGEL, vce="bootstrap", reps=10, seed=0),
    "Breaks": lambda: gk.piecewise("flow ~ year", NILE, breaks="auto"),
    "Stepwise": lambda: gk.stepwise("vote ~ age + income + news", VOTERS, event="Dole"),
    "Cross-validation": lambda: gk.pcr("ideology ~ age + income + news", VOTERS),
}


@pytest.fixture
def each_step_takes(monkeypatch):
    def set_clock(seconds):
        monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=itertools.count(0, seconds).__next__))

    return set_clock


def left_on_screen(text):
    """What a terminal shows once each carriage return has gone back to the start of the line."""
    line = ""
    for part in text.split("\r"):
        line = part + line[len(part) :]
    return line.strip()


def test_the_bar_appears_only_once_patience_runs_out_and_counts_the_steps_before_it(each_step_takes, capsys):
    each_step_takes(PATIENCE / 2.5)
    shown = {step: capsys.readouterr().err for step in progress(range(6), "Work")}
    assert list(shown) == list(range(6))
    assert not any(shown[step] for step in range(3)) and "Work" in shown[3] and "3/6" in shown[3]


def test_no_bar_flashes_after_the_last_step(each_step_takes, capsys):
    each_step_takes(2 * PATIENCE)
    assert list(progress(["only"], "Work")) == ["only"]
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize("title", SLOW_WORK)
def test_work_is_silent_when_quick_and_has_a_bar_that_goes_when_slow(title, each_step_takes, capsys):
    each_step_takes(0)
    quick = SLOW_WORK[title]()
    assert capsys.readouterr() == ("", "")
    each_step_takes(2 * PATIENCE)
    assert str(SLOW_WORK[title]()) == str(quick)
    out, err = capsys.readouterr()
    assert title in err and not out and not tqdm._instances


def test_an_interrupt_passes_through_and_takes_the_bar_with_it(each_step_takes, monkeypatch, capsys):
    def interrupted(steps, title):
        for step in progress(steps, title):
            if step == 5:
                raise KeyboardInterrupt
            yield step

    each_step_takes(2 * PATIENCE)
    monkeypatch.setattr(bootstrap, "progress", interrupted)
    # The traceback is kept, as a notebook keeps it, so the bar cannot wait for its frames to be freed.
    with pytest.raises(KeyboardInterrupt) as kept:
        SLOW_WORK["Bootstrap"]()
    err = capsys.readouterr().err
    assert kept.traceback and "Bootstrap" in err and not left_on_screen(err) and not tqdm._instances
