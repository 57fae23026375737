"""Every example in the README and the docs runs."""

import re
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

import glmkit as gk

ROOT = Path(__file__).parent.parent
BLOCK = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = {page.name: page.read_text("utf-8") for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}


@pytest.mark.parametrize("name", [name for name, text in PAGES.items() if BLOCK.search(text)])
def test_the_examples_of_a_page_run_in_order(name, tmp_path, monkeypatch, own_registry):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    text, namespace = PAGES[name], {"__name__": "__main__"}
    for block in BLOCK.finditer(text):
        # Blank lines in front make a traceback give the line of the page.
        exec(compile("\n" * text.count("\n", 0, block.start(1)) + block[1], name, "exec"), namespace)
    plt.close("all")


def test_the_readme_shows_the_table_that_its_example_prints():
    assert f"```text\n{gk.datasets.load('consumption').regress('CS ~ L(CS) + GDP')}\n```" in PAGES["README.md"]


@pytest.mark.parametrize("name", PAGES)
def test_the_links_of_a_page_lead_somewhere(name):
    page = ROOT / name if name == "README.md" else ROOT / "docs" / name
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", BLOCK.sub("", PAGES[name])):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
