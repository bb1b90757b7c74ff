"""Sphinx's settings. The site's menu comes from `index.md`, and its reference from the package itself."""

import importlib
import inspect
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import typer

import risk
from risk.cli.main import build_app

project, release = "Eigenrisk", risk.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon"]
html_theme, html_title = "furo", "Eigenrisk"
html_show_copyright = False
myst_heading_anchors = 3
default_role = "literal"
autodoc_typehints, autodoc_member_order = "none", "bysource"
napoleon_use_ivar = True
suppress_warnings = ["ref.python"]  # many results have an attribute of one name, such as provenance

HERE = Path(__file__).parent
GENERATED = HERE / "generated"
PACKAGES = [
    "var",
    "stress",
    "hedging",
    "factors",
    "pca",
    "portfolios",
    "pricing",
    "exposure",
    "ingest",
    "report",
    "workspace",
]


def _python_pages() -> Iterator[tuple[str, str]]:
    """A page for each public package. A name that several export is listed under the first."""
    seen = set()
    for module in ("risk", *(f"risk.{name}" for name in PACKAGES)):
        lines = [f"``{module}``", "=" * (len(module) + 4), ""]
        for name in sorted((package := importlib.import_module(module)).__all__, key=str.lower):
            found = getattr(package, name)
            if (inspect.isclass(found) or inspect.isfunction(found)) and found not in seen:
                seen.add(found)
                kind, members = ("class", "   :members:") if inspect.isclass(found) else ("function", "")
                lines += [f".. auto{kind}:: {module}.{name}", members, ""]
        yield module, "\n".join(lines)


def _command_page() -> str:
    """Each command's own help."""
    program = typer.main.get_command(build_app())
    root, parts = program.make_context("risk", [], resilient_parsing=True), ["# Every command"]
    for name, command in sorted(program.commands.items()):
        context = command.make_context(name, [], root, resilient_parsing=True, terminal_width=84)
        parts.append(f"## risk {name}\n\n```text\n{command.get_help(context)}\n```")
    return "\n\n".join(parts)


def _generate(_: Any) -> None:
    GENERATED.mkdir(exist_ok=True)
    for module, text in _python_pages():
        (GENERATED / f"{module}.rst").write_text(text, encoding="utf-8")
    (GENERATED / "commands.md").write_text(_command_page(), encoding="utf-8")


def _with_menu(_: Any, name: str, source: list[str]) -> None:
    """Give each part of the index a menu of the pages that its table links to."""
    if name != "index":
        return
    parts = [part.split("\n", 1) for part in source[0].split("\n## ")[1:]]
    menus = {title: re.findall(r"\]\(([\w/-]+)\.md\)", text) for title, text in parts}
    menus["Every name and command"] = [f"generated/{page.stem}" for page in sorted(GENERATED.iterdir())]
    source[0] = source[0].replace("[README](../README.md)", "README")
    for title, pages in menus.items():
        source[0] += "\n".join(["", "```{toctree}", ":hidden:", f":caption: {title}", *pages, "```", ""])


def setup(app: Any) -> None:
    """Sphinx calls this."""
    app.connect("builder-inited", _generate)
    app.connect("source-read", _with_menu)
