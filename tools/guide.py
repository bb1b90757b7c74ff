"""Runs the guide's examples.

`python tools/guide.py` writes their output and charts into the guide's pages again. With `--check` it writes
nothing, and fails if a page shows something other than what its examples print.

A block of Python may be followed by a block of text, which is what it prints, and then by an image, which is
the figure that it names `chart`.
"""

import argparse
import contextlib
import io
import math
import re
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

GUIDE = Path(__file__).parent.parent / "docs" / "guide"
_EXAMPLE = re.compile(
    r"^```python\n(?P<code>.*?)^```\n(?:\n```text\n(?P<printed>.*?)^```\n)?(?:\n!\[[^\n]*\]\((?P<image>\S+)\))?",
    re.DOTALL | re.MULTILINE,
)
_NUMBER = re.compile(r"-?\d[\d,]*(?:\.\d+)?")
_WIDTH, _HEIGHT = 860, 380


def examples(page: Path) -> Iterator[tuple[re.Match[str], str, Any]]:
    """Each example of a page, with what it prints and the latest chart."""
    names: dict[str, Any] = {}
    # The pages set these options, so they are put back afterwards.
    with pd.option_context("display.float_format", None, "display.width", 120, "display.max_columns", 12):
        for example in _EXAMPLE.finditer(page.read_text(encoding="utf-8")):
            with contextlib.redirect_stdout(io.StringIO()) as printed:
                exec(compile(example["code"], page.name, "exec"), names)
            yield example, re.sub(r" +$", "", printed.getvalue(), flags=re.MULTILINE), names.get("chart")


def _numbers(text: str) -> list[float]:
    return [float(number.replace(",", "")) for number in _NUMBER.findall(text)]


def _agree(printed: str, shown: str) -> bool:
    """Whether two texts have the same words, and numbers within 1% or one unit in the second decimal."""
    found, expected = _numbers(printed), _numbers(shown)
    return (
        _NUMBER.sub("", printed).split() == _NUMBER.sub("", shown).split()
        and len(found) == len(expected)
        and all(
            math.isclose(*pair, rel_tol=0.01, abs_tol=0.011) for pair in zip(found, expected, strict=True)
        )
    )


def differences(page: Path) -> list[str]:
    """Run a page's examples, and describe each one whose output the page does not show."""
    results = list(examples(page))
    if not results:
        return [f"{page.name} has no examples."]
    return [
        f"{page.name} shows\n{example['printed']}but its example prints\n{printed}"
        for example, printed, _ in results
        if example["printed"] is not None and not _agree(printed, example["printed"])
    ]


def _draw(browser: Any, chart: Any, path: Path) -> None:
    from risk.core.charts import least_height

    size = {"width": _WIDTH, "height": max(_HEIGHT, least_height(chart))}
    page = browser.new_page(viewport=size)
    html = chart.update_layout(**size).to_html(full_html=False, config={"displayModeBar": False})
    page.set_content(f"<body style='margin: 0'>{html}")
    page.locator(".main-svg").first.wait_for()
    page.screenshot(path=path)
    page.close()


def check() -> None:
    """Run every page of the guide, and exit with the differences if there are any."""
    for page in sorted(GUIDE.glob("*.md")):
        if found := differences(page):
            sys.exit("\n".join(found))
        print(f"{page.name} agrees")


def rewrite() -> None:
    """Write the output and the charts of every page of the guide again."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"))
        for page in GUIDE.glob("*.md"):
            text = page.read_text(encoding="utf-8")
            for example, printed, chart in reversed(list(examples(page))):
                if example["printed"] is not None:
                    text = text[: example.start("printed")] + printed + text[example.end("printed") :]
                if example["image"]:
                    _draw(browser, chart, page.parent / example["image"])
            page.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="compare the pages, and write nothing")
    if parser.parse_args().check:
        check()
    else:
        rewrite()
