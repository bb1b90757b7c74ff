"""`import risk` as a notebook meets it: the shipped notebooks run, and public names explain themselves."""

import inspect
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

import risk

NOTEBOOKS = Path(__file__).parent.parent / "notebooks"


@pytest.mark.parametrize("name", ["curve_factors", "var_stress_hedge", "principal_portfolios"])
def test_a_notebook_runs_and_each_cell_shows_something(name, tmp_path):
    notebook = nbformat.read(NOTEBOOKS / f"{name}.ipynb", as_version=4)
    cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert not any(cell.outputs for cell in cells), "clear the outputs before committing"
    NotebookClient(notebook, timeout=600, resources={"metadata": {"path": tmp_path}}).execute()
    for cell in cells:
        assert cell.outputs, cell.source
        assert not any(output.get("name") == "stderr" for output in cell.outputs), cell.outputs


def test_every_public_name_has_a_docstring_and_types():
    packages = [found for name in risk.__all__ if inspect.ismodule(found := getattr(risk, name))]
    names = {f"{p.__name__}.{name}": getattr(p, name) for p in (risk, *packages) for name in p.__all__}
    functions = {name: found for name, found in names.items() if inspect.isfunction(found)}
    classes = {name: found for name, found in names.items() if inspect.isclass(found)}
    assert len(functions) > 50
    assert [name for name, found in (functions | classes).items() if not found.__doc__] == []
    for name, function in functions.items():
        assert {*inspect.signature(function).parameters, "return"} == set(function.__annotations__), name
    assert (Path(risk.__file__).parent / "py.typed").exists()
