"""The manual's examples run, and its links lead somewhere."""

import inspect
import re
from operator import attrgetter
from pathlib import Path

import pytest

import risk
from tools import guide

ROOT = Path(__file__).parent.parent
WALKS = sorted(guide.GUIDE.glob("*.md"))
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")), *WALKS]
BLOCK = re.compile(r"^```python\n(.*?)^```", re.DOTALL | re.MULTILINE)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize(
    "page",
    [p for p in PAGES if p not in WALKS and BLOCK.search(p.read_text(encoding="utf-8"))],
    ids=lambda p: p.name,
)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for block in BLOCK.findall(page.read_text(encoding="utf-8")):
        exec(compile(block, page.name, "exec"), names)
    assert "risk" in names


@pytest.mark.parametrize("page", WALKS, ids=lambda p: p.name)
def test_the_guide_shows_what_its_examples_print(page, tmp_path, monkeypatch):
    """If a figure has rightly changed, run tools/guide.py, and then read the page's prose again."""
    monkeypatch.chdir(tmp_path)
    assert not guide.differences(page)


@pytest.mark.parametrize(
    ("shown", "agrees"),
    [("VaR 1,005", True), ("VaR 1,020", False), ("ES 1,000", False), ("VaR 1,000 2", False)],
)
def test_a_page_that_shows_other_words_or_figures_is_caught(shown, agrees, tmp_path):
    page = tmp_path / "page.md"
    page.write_text(f"```python\nprint('VaR 1,000')\n```\n\n```text\n{shown}\n```\n")
    assert (not guide.differences(page)) == agrees


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!\w+:)([^)#\s]*)#?([^)\s]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_api_page_lists_every_top_level_name_and_no_false_one():
    table = (
        (ROOT / "docs" / "api.md").read_text(encoding="utf-8").partition("| Topic |")[2].partition("\n\n")[0]
    )
    names = re.findall(r"`([\w.]*\w)`", table)
    assert all(map(callable, attrgetter(*names)(risk)))
    functions = {name for name in risk.__all__ if inspect.isfunction(getattr(risk, name))}
    assert functions <= set(names)
