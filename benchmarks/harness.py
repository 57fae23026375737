"""Times glmkit beside its peers in one run, checks that they agree, and prints rows of a Markdown table."""

import shutil
import subprocess
import sys
import tempfile
import time
import tracemalloc
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

warnings.simplefilter("ignore")

VERY_SLOW = 6  # seconds


def frame(rows, columns, seed=0):
    """Correlated normal regressors x0, x1, ..., and `eta`, a linear combination of them with variance near 1."""
    random = np.random.default_rng(seed)
    common = random.normal(size=rows)
    data = {f"x{j}": random.normal(size=rows) + 0.3 * common + j % 3 for j in range(columns)}
    slopes = random.normal(size=columns) / np.sqrt(columns)
    eta = sum(slope * (x - x.mean()) for slope, x in zip(slopes, data.values(), strict=True))
    return pd.DataFrame(data), eta, random


def factor(random, rows, levels):
    """A text column, and an effect for each row."""
    codes = random.integers(levels, size=rows)
    return np.array([f"l{i:04d}" for i in range(levels)])[codes], random.normal(scale=0.2, size=levels)[codes]


def seconds(function, budget=2.0):
    """The least time of repeated calls, and the result. The first may be cold, so only a very slow one is enough."""
    times, started = [], time.perf_counter()
    while time.perf_counter() - started < (budget if times[1:] else VERY_SLOW) and len(times) < 500:
        before = time.perf_counter()
        result = function()
        times.append(time.perf_counter() - before)
    return min(times), result


def peak_bytes(function):
    """The most memory that a call holds at once."""
    tracemalloc.start()
    function()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


class R:
    """R code over the frame `d`, whose last expression gives the numbers to compare. Reading `d` is not timed."""

    def __init__(self, data, code, *packages):
        self.data, self.code, self.packages = data, code, packages

    def seconds(self, budget):
        if not shutil.which("Rscript"):
            return None
        with tempfile.TemporaryDirectory() as folder:
            script = [f"if (!suppressMessages(require({name}))) quit()" for name in self.packages]
            script += ["d <- list()", *(self._column(name, Path(folder) / str(i)) for i, name in enumerate(self.data))]
            script += [
                f"d <- as.data.frame(d); f <- function() {{ {self.code} }}; times <- c()",
                f"while (sum(times) < ifelse(length(times) > 1, {budget}, {VERY_SLOW}) && length(times) < 500) {{",
                "  t <- Sys.time(); r <- f(); times <- c(times, as.numeric(Sys.time() - t, units = 'secs')) }",
                "cat('\\nRESULT', sprintf('%.17g', c(min(times), r)))",
            ]
            (Path(folder) / "run.R").write_text("\n".join(script))
            run = subprocess.run(["Rscript", Path(folder) / "run.R"], capture_output=True, text=True, check=True)
        if "RESULT" not in run.stdout:
            return None
        best, *values = map(float, run.stdout.split("RESULT")[1].replace("NA", "nan").split())
        return best, values

    def _column(self, name, path):
        column = self.data[name]
        if column.dtype.kind not in "fiub":
            path.write_text("\n".join(column) + "\n")
            return f"d${name} <- readLines('{path.as_posix()}')"
        column.to_numpy(float).tofile(path)
        read = f"readBin('{path.as_posix()}', 'double', {len(column)})"
        return f"d${name} <- {read if column.dtype.kind == 'f' else f'as.integer({read})'}"


def close(rtol):
    """The usual check: a peer's numbers are ours, to this tolerance."""
    return lambda ours, theirs: np.allclose(ours, theirs, rtol=rtol, atol=0)


def wanted(work):
    """Whether the command line asks for this work, by any part of its name. No such arguments ask for all."""
    asked = [word for word in sys.argv[1:] if not word.startswith("-")]
    return (not asked or any(word in work for word in asked)) and not left_out(work)


def left_out(name):
    """Whether an argument such as `-pyfixest` leaves out this work or peer."""
    return any(word.startswith("-") and word[1:] in name for word in sys.argv[1:])


def duration(value):
    return f"{value:.3g} s" if value >= 1 else f"{1000 * value:.3g} ms"


def heading():
    print("| Work | glmkit | Fastest peer | Ratio | Goal | Other peers |\n|---|---|---|---|---|---|")


def compare(work, ours, peers, goal=None, agree=None, budget=2.0):
    """Print one row. `ours` and each peer return numbers; a peer whose numbers fail `agree` is marked."""
    if not wanted(work):
        return
    ours()
    own, expected = seconds(ours, budget)
    timed = []
    for name, peer in peers.items():
        if left_out(name):
            continue
        found = peer.seconds(budget) if isinstance(peer, R) else seconds(peer, budget)
        if found:
            agrees = (agree or close(1e-6))(np.asarray(expected, float), np.asarray(found[1], float))
            timed.append((found[0], f"{name} {duration(found[0])}{'' if agrees else ' (differs)'}"))
    (best, fastest), *others = sorted(timed) or [(np.nan, "none installed")]
    cells = [work, duration(own), fastest, f"{best / own:.1f}x", f"{goal}x" if goal else ""]
    print(f"| {' | '.join(cells)} | {', '.join(text for _, text in others)} |", flush=True)
