"""Finds the files that ship beside the library."""

from pathlib import Path


def bundled(folder: str) -> Path:
    """The shipped `app` or `data` folder: inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).resolve().parent.parent
    inside = package / "_bundled" / folder
    return inside if inside.is_dir() else package.parent / folder
