"""Runs the command line in this process."""

import contextlib
import io
import json
from dataclasses import dataclass

import pytest

from risk.cli.main import main


@dataclass
class Run:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out, parse_constant=lambda word: pytest.fail(f"{word} is not JSON"))


def run(*words):
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err), pytest.raises(SystemExit) as exit:
        main([str(word) for word in words])
    return Run(int(exit.value.code or 0), out.getvalue(), err.getvalue())
