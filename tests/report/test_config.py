import re
from datetime import date

import pytest

import risk
from risk.report import Analysis, ReportConfig, example_config
from tests.cli.helpers import run


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("titel = 'x'", "Unknown key 'titel'. Did you mean 'title'"),
        ("[analysis]\nconfidance = 0.9", "analysis: Unknown key 'confidance'. Did you mean 'confidence'"),
        ("[data]\ncurvs = 'a.csv'", "Did you mean 'curves'"),
        ("[analysis]\nconfidence = 99", "0.99 for 99%"),
        ("[analysis]\nhorizon = true", "horizon is True"),
        ("[analysis]\nmethod = 'historic'", "Did you mean 'historical'"),
        ("[[limits]]\nmeasure = 'var'", "limits no. 1: limit is missing"),
        ("[[limits]]\nmeasure = 'dvo1'\nlimit = 1", "Did you mean 'dv01'"),
        ("[[limits]]\nmeasure = 'var'\nlimit = nan", "finite"),
        ("[[limits]]\nmeasure = 'var'\nlimit = -1", "greater than 0"),
        ("[[limits]]\nmeasure = 'var'\nlimit = 1\nwarning = 80", "warning is 80"),
        ("[[limits]]\nmeasure = 'var'\nlimit = 1\nfactor = 'twist'", 'goes with measure = "factor"'),
        ("[limits]\nvar = 1", "Give a list"),
        ("data = 3", "data is 3"),
        ('[email]\nhost = "h"\nsender = "a@b\\nBcc: c@d"\nto = "a@b"', "not a mail address"),
        ("[email]\nhost='h'\nsender='a@b'\nto='a@b'\nuser='u'\nsecurity='none'", "never sent unencrypted"),
        ("title = ", "not valid TOML"),
    ],
)
def test_a_mistake_is_named(text, message):
    with pytest.raises(risk.InputError, match=re.escape(message)):
        ReportConfig.from_toml(text)


@pytest.mark.parametrize("key", ["url", "url_env", "token_env"])
def test_a_secret_put_in_the_config_is_refused_and_not_repeated(key):
    with pytest.raises(risk.InputError, match="_env") as refusal:
        ReportConfig.from_toml(f"[webhook]\n{key} = 'https://hooks.invalid/s3cret'")
    assert "s3cret" not in str(refusal.value)


def test_a_changed_copy_is_checked():
    with pytest.raises(risk.InputError, match="horizon"):
        Analysis().changed(horizon=0)


def test_toml_reads_back():
    config = ReportConfig(
        title='A "b"\n',
        data={"curves": {"UST": {"path": ["a.csv", "b.csv"], "unit": None}}, "book": "c.csv"},
        analysis={"horizon": 10, "by": "desk"},
        limits=[{"measure": "var", "limit": 5, "where": {"a b": "c"}}],
        freshness={"holidays": [date(2027, 3, 1)]},
        webhook={},
    )
    again = ReportConfig.from_toml(config.to_toml())
    assert again.model_dump(exclude={"data"}) == config.model_dump(exclude={"data"})
    assert again.data.curves["UST"].places == ("a.csv", "b.csv")


def test_paths_are_relative_to_the_config(tmp_path):
    path = tmp_path / "r.toml"
    path.write_text(
        "[data]\ncurves='fetch:ust'\nbook='b.csv'\n[analysis]\nscenarios=['basel', 's.csv']", "utf-8-sig"
    )
    config = ReportConfig.read(path)
    assert (config.out, config.data.paths()) == (tmp_path / "reports", [tmp_path / "b.csv"])
    assert config.analysis.scenarios == ("basel", str(tmp_path / "s.csv"))


def test_the_keys_that_the_example_comments_out_are_valid():
    text = re.sub(r"^# (?=\[|\w+ = )", "", example_config(), flags=re.MULTILINE)
    config = ReportConfig.from_toml(text.replace('sample = "mixed"', ""))
    assert (config.email.host, config.webhook.when) == ("smtp.example.com", "breach")


def test_init_writes_a_config_and_overwrites_nothing(tmp_path):
    assert run("init", tmp_path).code == 0
    path = tmp_path / "report.toml"
    assert ReportConfig.read(path).data.sample == "mixed"
    path.write_text("mine")
    assert (run("init", path).code, path.read_text()) == (2, "mine")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("analysis = 3", "analysis is 3. Give a table"),
        ("[data]\nbook = 2024-01-01", "book names"),
        ("[data]\ncurves = [{ path = 'a.csv' }]", "curves names"),
        ("[data]\ncurrency = []", "currency is []"),
        ("[data]\nas_of = ''", "as_of is ''"),  # which would otherwise turn the check for stale data off
        ("[data]\nas_of = false", "as_of is False"),
        ("limits = " + "[" * 5000, "nested too deeply"),
        ("limits = [" + "'ucits'," * 10_001 + "]", "past the limit of 10,000 limits"),
        ("#" * 5_000_001, "past the limit of 5,000,000 characters"),
    ],
    ids=lambda text: text[:24],
)
def test_a_value_of_the_wrong_kind_or_size_is_refused(text, message):
    with pytest.raises(risk.InputError, match=re.escape(message)):
        ReportConfig.from_toml(text)


def test_a_banks_scenario_file_is_relative_to_the_config(tmp_path):
    config = ReportConfig.from_toml("[analysis.bank]\nscenarios = ['basel', 'ramps.csv']", tmp_path)
    assert config.analysis.bank.scenarios == ("basel", str(tmp_path / "ramps.csv"))


def test_a_pension_option_of_none_is_left_out_of_the_toml():
    config = ReportConfig(analysis={"pension": {"cash_return": None, "ratio": 0.9}})
    assert ReportConfig.from_toml(config.to_toml()).analysis.pension == {"ratio": 0.9}


def test_an_empty_file_is_not_taken_for_the_sample(tmp_path):
    (tmp_path / "report.toml").write_text("\n")
    with pytest.raises(risk.InputError, match="is empty"):
        ReportConfig.read(tmp_path / "report.toml")
