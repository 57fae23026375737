"""The notebooks run, and are saved with their outputs. `python tests/test_notebooks.py` saves them afresh."""

import os
import re
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat
import pytest
from jupyter_client import AsyncKernelManager
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_core.utils import run_sync
from nbclient import NotebookClient

import glmkit as gk

NOTEBOOKS = sorted((Path(__file__).parent.parent / "notebooks").glob("*.ipynb"))
# One kernel serves all the notebooks, since starting it takes longer than running them.
RESET = "%reset -f\n%config InlineBackend.rc = {'figure.dpi': 80, 'figure.figsize': (6.4, 4.2)}"


@contextmanager
def started_kernel():
    """With no installed kernels to choose from, Jupyter starts the interpreter that runs this."""
    manager = AsyncKernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
    with TemporaryDirectory() as folder:
        environment = {
            "PYTHONPATH": str(Path(gk.__file__).resolve().parents[1]),
            "IPYTHONDIR": folder,
            "MPLBACKEND": "",
        }
        run_sync(manager.start_kernel)(cwd=folder, env=os.environ | environment)
        try:
            yield manager
        finally:
            run_sync(manager.shutdown_kernel)(now=True)


def executed(path, kernel):
    notebook = nbformat.read(path, as_version=4)
    notebook.cells.insert(0, nbformat.v4.new_code_cell(RESET))
    client = NotebookClient(notebook, kernel, record_timing=False, timeout=300)
    try:
        client.execute()
    finally:
        client.kc.stop_channels()
    del notebook.cells[0]
    notebook.metadata.language_info = {"name": "python"}
    for count, cell in enumerate(code_cells(notebook), 1):
        for part in [cell, *cell.outputs]:
            if "execution_count" in part:
                part.execution_count = count
    return notebook


def code_cells(notebook):
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def formats(notebook):
    return [[sorted(output.data) for output in cell.outputs if "data" in output] for cell in code_cells(notebook)]


@pytest.fixture(scope="module")
def kernel():
    with started_kernel() as manager:
        yield manager


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)
def test_a_notebook_runs_without_warnings_and_shows_what_was_saved(path, kernel):
    notebook = executed(path, kernel)
    assert "Warning" not in nbformat.writes(notebook)
    assert formats(notebook) == formats(nbformat.read(path, as_version=4))


def test_the_notebooks_are_small_and_hold_nothing_of_the_machine():
    assert len(NOTEBOOKS) == 8
    for path in NOTEBOOKS:
        text = path.read_text("utf-8")
        assert len(text) < 300_000
        assert not re.search(r'"execution"|"stderr"|site-packages|[" ]/(tmp|home|Users)/| at 0x', text)


if __name__ == "__main__":
    with started_kernel() as manager:
        for path in NOTEBOOKS:
            nbformat.write(executed(path, manager), path)
