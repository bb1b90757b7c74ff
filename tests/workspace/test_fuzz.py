"""A damaged zip is imported whole, or refused with an InputError that leaves the workspace as it was."""

import io
import random
import tomllib
import zipfile
from contextlib import suppress
from pathlib import Path

import tomli_w

import risk
from risk.workspace import File, Workspace
from tests.fuzzing import damaged
from tests.report.helpers import with_damaged_bytes, with_odd_value
from tests.workspace.helpers import book_file, filled

RELEASED = Path(__file__).parents[1] / "report/released"
BLOTTER = (
    "trade date,id,type,side,notional,maturity,coupon,price\n"
    "2024-06-26,A,bond,buy,5000000,2031-11-15,4.5,101\n2024-06-27,A,bond,sell,1000000,2031-11-15,4.5,101.5\n"
)


def zips():
    """One zip of the present format that has every kind of member, and those of the released format."""
    workspace = filled("Source")
    workspace.set("book", risk.read_book_history(book_file(BLOTTER).open()))
    workspace.set("benchmark", book_file())
    workspace.add_scenarios({"Up": {"parallel": 75}})
    workspace.keep_file("notes", File("notes.txt", b"text"))
    workspace.configure(limits=["ucits"], bank={"months": 24}, pension={"ratio": 0.9}, hedge_with=["10Y"])
    return [workspace.to_zip()] * 3 + [path.read_bytes() for path in sorted(RELEASED.glob("*/workspace.zip"))]


def members_of(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def zipped(members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(stream := io.BytesIO(), "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return stream.getvalue()


def damaged_zip(content, rng):
    if rng.random() < 0.25:
        return with_damaged_bytes(content, rng)
    members = members_of(content)
    name = rng.choice([*members, *(name for name in members if name.endswith(".toml"))])
    if rng.random() < 0.1:
        del members[name]
    elif name.endswith(".parquet"):
        members[name] = with_damaged_bytes(members[name], rng)
    elif name.endswith(".toml") and rng.random() < 0.7:
        members[name] = tomli_w.dumps(with_odd_value(tomllib.loads(members[name].decode()), rng))
    else:
        members[name] = damaged(members[name].decode(), rng)
    return zipped(members)


def check_zip(seed, samples):
    rng, workspace = random.Random(seed), Workspace.create(f"Case {seed}")
    try:
        workspace.import_zip(File("saved.zip", damaged_zip(rng.choice(samples), rng)))
    except risk.InputError:
        assert workspace.revision == 0
        return
    assert workspace.revision == 1
    with suppress(risk.InputError):
        assert "report.toml" in members_of(workspace.to_zip())
    with suppress(risk.InputError):
        workspace.load()


def test_damaged_zips():
    samples = zips()
    for seed in range(20):
        check_zip(seed, samples)
