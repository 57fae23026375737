"""Linear mixed models."""

import numpy as np
import pandas as pd

import glmkit as gk


def pupils(seed=0, rows=360):
    """Pupils in classes in schools, who are marked by judges. Each school has its own slope in x."""
    random = np.random.default_rng(seed)
    room, judge = random.integers(45, size=rows), random.integers(8, size=rows)
    df = pd.DataFrame({"x": random.normal(3, 1, rows), "z": random.normal(size=rows), "w": random.integers(1, 4, rows)})
    df = df.assign(school=room // 3, room=room % 3, judge=np.array(list("abcdefgh"))[judge])
    df["arm"] = random.choice(["one", "two", "three"], rows)
    effects = random.normal(size=15)[df.school] + random.normal(0, 0.5, 15)[df.school] * df.x
    effects += random.normal(0, 0.8, 45)[room] + random.normal(0, 0.6, 8)[judge]
    return df.assign(y=2 + df.x + 0.2 * df.z + 0.3 * (df.arm == "two") + effects + random.normal(size=rows))


PUPILS = pupils()

SPECIMENS = {
    "mixed": (PUPILS, lambda df: gk.mixed("y ~ x + (1 + x | school)", df)),
    "mixed-nested": (PUPILS, lambda df: gk.mixed("y ~ x + arm + (1 | school/room)", df, reml=False, vce="robust")),
    "mixed-crossed": (PUPILS, lambda df: gk.mixed("y ~ x + z + (x || school) + (1 | judge)", df, weights="w")),
}
CALLS = {"mixed": ("y ~ x + z + (1 | g)", {})}
