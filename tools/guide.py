"""Runs the guide's examples. `python tools/guide.py` writes their output and charts into its pages again.

A block of Python may be followed by a block of text, which is what it prints, and then by an image, which is
the figure that it names `chart`.
"""

import contextlib
import io
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

GUIDE = Path(__file__).parent.parent / "docs" / "guide"
_EXAMPLE = re.compile(
    r"^```python\n(?P<code>.*?)^```\n(?:\n```text\n(?P<printed>.*?)^```\n)?(?:\n!\[[^\n]*\]\((?P<image>\S+)\))?",
    re.DOTALL | re.MULTILINE,
)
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


def _draw(browser: Any, chart: Any, path: Path) -> None:
    from risk.core.charts import least_height

    size = {"width": _WIDTH, "height": max(_HEIGHT, least_height(chart))}
    page = browser.new_page(viewport=size)
    html = chart.update_layout(**size).to_html(full_html=False, config={"displayModeBar": False})
    page.set_content(f"<body style='margin: 0'>{html}")
    page.locator(".main-svg").first.wait_for()
    page.screenshot(path=path)
    page.close()


def main() -> None:
    """Rewrite every page of the guide."""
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
    main()
