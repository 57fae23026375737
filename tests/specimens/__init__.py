"""What enrols a model in the tests that run over the whole registry. Each module here has two tables.

SPECIMENS  a frame and a fit of it, for each variety of a model: the tests of saving, plots and tables use them
CALLS      each model's formula in x, z and g and its options, on the frame of `enrolled.generated`: the laws use them

A model that is registered without both fails those tests.
"""

import importlib
import pkgutil
from functools import cache

from specimens.basic import ENGEL, FIBRE, NILE, VOTERS

__all__ = ["CALLS", "ENGEL", "FIBRE", "NILE", "SPECIMENS", "VOTERS", "data_of", "fitted"]

MODULES = [importlib.import_module(f"specimens.{module.name}") for module in pkgutil.iter_modules(__path__)]
SPECIMENS = {name: specimen for module in MODULES for name, specimen in module.SPECIMENS.items()}
CALLS = {name: call for module in MODULES for name, call in module.CALLS.items()}


def data_of(name):
    return SPECIMENS[name][0]


@cache
def fitted(name):
    data, fit = SPECIMENS[name]
    return fit(data)
