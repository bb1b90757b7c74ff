"""A zip names nothing outside itself, and cannot ask for unbounded work."""

import zipfile

import pytest

import risk
from risk.workspace import File, Workspace
from tests.workspace.helpers import BOOK, filled
from tests.workspace.test_fuzz import zipped


def imported(members, method=zipfile.ZIP_DEFLATED):
    return Workspace.create("New").import_zip(File("saved.zip", zipped(members, method)))


@pytest.mark.parametrize("setting", ["bank.scenarios", "pension.instruments"])
@pytest.mark.parametrize("name", ["outside.csv", "outside"])
def test_the_newer_sections_cannot_name_a_file_outside_the_zip(setting, name, tmp_path):
    (tmp_path / name).write_text(BOOK)
    with pytest.raises(risk.InputError, match=f"{setting} names the file"):
        imported({"report.toml": f"[analysis]\n{setting} = ['{tmp_path / name}']"})


def test_a_workspace_does_not_store_the_path_of_a_banks_scenarios():
    with pytest.raises(risk.InputError, match=r"bank\.scenarios names the file"):
        filled().configure(bank={"scenarios": ["ramps.csv"]})


def test_an_upload_is_held_to_the_limit_on_paths_in_its_pension_section():
    with pytest.raises(risk.InputError, match="past the limit of 1,048,576 paths"):
        imported({"report.toml": "[analysis.pension]\npaths = 2_000_000"})


def test_a_member_counts_towards_the_size_each_time_that_it_is_named():
    extras = "[files]\n" + "".join(f"copy{number} = 'big'\n" for number in range(210))
    with pytest.raises(risk.InputError, match="past the limit of 200 MB"):
        imported({"report.toml": "", "workspace.toml": extras, "big": bytes(2**20)})


def test_too_many_members_are_refused():
    with pytest.raises(risk.InputError, match="past the limit of 100,000 files"):
        imported(dict.fromkeys(map(str, range(100_001)), b""), zipfile.ZIP_STORED)


@pytest.mark.parametrize("method", [zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_compression_whose_output_cannot_be_bounded_is_refused(method):
    with pytest.raises(risk.InputError, match="Deflate"):
        imported({"report.toml": ""}, method)
