"""OLS and logit on 100M rows x 10 (8 GB), with two Dask workers capped at 1.5 GB each. An argument sets the rows."""

import sys
import tempfile
import time

import dask.dataframe as dd
import numpy as np
import pandas as pd
from distributed import Client, LocalCluster
from harness import duration

import glmkit  # noqa: F401

ROWS, PARTITION = int(float(sys.argv[1])) if sys.argv[1:] else 10**8, 10**6
NAMES, SLOPES = [f"x{j}" for j in range(10)], np.linspace(-0.5, 0.5, 10)


def partition(seed):
    random = np.random.default_rng(seed)
    regressors = random.standard_normal((len(NAMES), PARTITION))
    eta = SLOPES @ regressors
    responses = {"y": eta + random.standard_normal(PARTITION), "event": eta + random.logistic(size=PARTITION) > 0}
    return pd.DataFrame(dict(zip(NAMES, regressors, strict=True)) | responses)


def timed(function):
    started = time.perf_counter()
    result = function()
    return time.perf_counter() - started, result


def peak_memory():
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024


def main():
    options = {"n_workers": 2, "threads_per_worker": 1, "memory_limit": "1.5GB", "host": "127.0.0.1"}
    with LocalCluster(**options) as cluster, Client(cluster) as client, tempfile.TemporaryDirectory() as folder:
        dd.from_map(partition, range(ROWS // PARTITION)).to_parquet(folder, compression=None, use_dictionary=False)
        frame = dd.read_parquet(folder)
        frame[NAMES].sum().compute()  # so that every timing finds the files in the same cache
        print(f"| Work, {ROWS:,} rows x 10 | Time | Passes | Over Dask's sum | Largest error |\n|---|---|---|---|---|")
        for response in ("y", "event"):
            summing, _ = timed(frame[[*NAMES, response]].sum().compute)
            fitting, fit = timed(lambda response=response: frame.regress(f"{response} ~ {' + '.join(NAMES)}"))
            error = np.abs((fit.params[NAMES] - SLOPES) / fit.bse[NAMES]).max()
            cells = [fit.model, duration(fitting), fit.passes, f"{fitting / summing:.1f} ({duration(summing)})"]
            print(f"| {' | '.join(map(str, cells))} | {error:.1f} standard errors |", flush=True)
        print(f"\nPeak memory of a worker: {max(client.run(peak_memory).values()) / 1e9:.2f} GB")


if __name__ == "__main__":
    main()
