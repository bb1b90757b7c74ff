"""A report's config: its data, analyses, limits and delivery, read from TOML and checked."""

import os
import re
from contextlib import suppress
from dataclasses import replace
from datetime import date
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import tomli_w
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StrictBool,
    StrictFloat,
    StrictInt,
    ValidationError,
    create_model,
    field_validator,
    model_validator,
)

from risk.config.income import IncomeConfig
from risk.config.paths import LONGEST_PATH
from risk.config.pension import report_options
from risk.config.var import VaRConfig
from risk.core.bundled import bundled
from risk.core.errors import InputError, check_choice
from risk.core.limits import SizeLimit
from risk.core.toml import parse_toml
from risk.dates.days import to_timestamp
from risk.funds.var_rules import CONFIDENCE, HORIZON, RULES
from risk.ingest.inputs import Inputs
from risk.report.ranges import rating_range, tenor_range
from risk.tables import read_text

FUND_MEASURES = {
    "tracking_error": "Tracking error",
    "active_duration": "Active duration",
    "active_var": "Active VaR",
    **{name: rule.title for name, rule in RULES.items()},
}
"""The measures of a fund as a whole."""

MEASURES = {
    "var": "VaR",
    "es": "ES",
    "dv01": "DV01",
    "cs01": "CS01",
    "vega": "Vega",
    "factor": "Factor exposure",
    "stress": "Stress loss",
    "value": "Value",
    "notional": "Notional",
    "dts": "Duration times spread",
    "loss_on_default": "Loss on default",
    **FUND_MEASURES,
}
"""What a limit can be set on, with its title."""

SUMS = ("dv01", "cs01", "vega", "value", "notional", "dts", "loss_on_default")
"""The measures that are sums over positions."""

_LIMIT_COUNT = SizeLimit(10_000, "limits", "Give many groups one limit with each.")
_QUALIFIERS = {"factor": "factor", "scenario": "stress"}
_FILE = re.compile(r"\.(csv|tsv|txt|toml|xls[xmb]?|ods|parquet|json)$", re.IGNORECASE)


def _variable(name: str) -> str:
    if not re.fullmatch(r"[A-Z_][A-Z0-9_]*", name):  # the error omits it, since it may be the secret itself
        raise InputError("give the name of an environment variable, in capitals, and not its value.")
    return name


def _address(text: str) -> str:
    if not re.fullmatch(r"[\w.!#$%&'*+/=?^`{|}~-]+@[\w.-]+", text, re.ASCII):
        raise InputError(f"{text!r} is not a mail address. Write one like risk@example.com.")
    return text


_Listed = BeforeValidator(lambda given: [given] if isinstance(given, str) else given)
Names = Annotated[tuple[str, ...], _Listed]
Variable = Annotated[str, AfterValidator(_variable)]
Address = Annotated[str, AfterValidator(_address)]
Count = Annotated[StrictInt, Field(ge=0)]
Seconds = Annotated[StrictFloat, Field(gt=0, le=3600)]
When = Literal["always", "warning", "breach"]


class Checked(BaseModel):
    """The base of a config's tables. They are immutable, and an unknown key is refused with a suggestion."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, arbitrary_types_allowed=True)

    def __init__(self, /, **given: Any) -> None:
        for key in given:
            check_choice("key", key, type(self).model_fields)
        try:
            super().__init__(**given)
        except ValidationError as error:
            raise InputError("\n".join(map(_sentence, error.errors()))) from None

    def changed(self, **changes: Any) -> Self:
        """A copy with other values for some keys, checked again."""
        return type(self)(**dict(self) | changes)


def _sentence(problem: Any) -> str:
    """One of pydantic's errors as a sentence that names the key."""
    where = " ".join(f"no. {part + 1}" if isinstance(part, int) else part for part in problem["loc"])
    if problem["type"] == "value_error":
        return f"{where}: {problem['ctx']['error']}".removeprefix(": ")
    if problem["type"] == "missing":
        return f"{where} is missing. Give it a value."
    advice = {"tuple_type": "Give a list", "model_type": "Give a table"}.get(problem["type"], problem["msg"])
    return f"{where} is {problem['input']!r:.80}. {advice.replace('Input should', 'It should')}."


def _pension(given: Any) -> Any:
    if isinstance(given, dict):
        report_options(given)
        return _without_none(given)
    if not isinstance(given, bool | None):
        raise InputError(f"it is {given!r:.80}. Give true, false or a table of options.")
    return given


class BankOptions(Checked):
    """The options of a report's section on the banking book.

    Parameters
    ----------
    months, balance_sheet, base_rates, scenarios : optional
        As in `net_interest_income`.
    confidence, paths : optional
        As in `earnings_at_risk`. With 0 paths that is left out.
    value_rules, sizes : optional
        As in `outlier_tests`.
    previous : date, optional
        The table IRRBB1 compares with the last run up to this date. By default with the last run.
    """

    months: Any = IncomeConfig.months
    balance_sheet: Any = IncomeConfig.balance_sheet
    base_rates: Any = IncomeConfig.base_rates
    scenarios: Annotated[Names, Field(min_length=1)] | None = None
    confidence: Any = IncomeConfig.confidence
    paths: Count = IncomeConfig.paths
    value_rules: Any = IncomeConfig.value_rules
    sizes: dict[str, tuple[float, float, float]] | None = None
    previous: date | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        config = IncomeConfig(**self.shared, confidence=self.confidence, value_rules=self.value_rules)
        if self.paths:
            replace(config, paths=self.paths).check_tail()
        return self

    @property
    def shared(self) -> dict[str, Any]:
        """The arguments that the projection and earnings at risk both take."""
        return {name: getattr(self, name) for name in ("months", "balance_sheet", "base_rates")}


def _bank(given: Any) -> Any:
    if isinstance(given, dict):
        return BankOptions(**given)
    if not isinstance(given, BankOptions | bool | None):
        raise InputError(f"it is {given!r:.80}. Give true, false or a table of options.")
    return given


# VaR's options are declared in `VaRConfig`, which also checks them.
_VaRKeys: Any = create_model(
    "_VaRKeys", __base__=Checked, **{name: (Any, each.default) for name, each in VaRConfig.options().items()}
)  # type: ignore[call-overload]


class Analysis(_VaRKeys):
    """The arguments of `value_at_risk`, and what else a report works out.

    Parameters
    ----------
    confidence, horizon, method, paths, seed, factors, window : optional
        As in `value_at_risk`.
    by : list of str, optional
        The tags to break figures down by. By default up to three of the book's.
    scenarios : list of str
        Sets, episodes or files, as in `stress_test`.
    backtest_days : int, optional
        Forecasts to test, or 0 for no backtest. By default 250, which a book with many callables or pools
        reaches over several runs.
    hedge : bool
        Whether to suggest the hedge of least variance.
    hedge_with : list of str, optional
        Labels such as "10Y". By default the benchmarks.
    curve_paths : int
        Business days over which to simulate the curves, or 0 for no such section.
    term_structure : bool
        Whether to give the term premium, the Nelson-Siegel factors and their forecasts.
    tier1 : float, optional
        A bank's Tier 1 capital, for the verdicts of the outlier tests.
    bank : bool or dict, optional
        Whether to give the outlier tests, income, earnings at risk and the repricing gap. By default if the
        book has loans or deposits. A table holds the options of `BankOptions`.
    pension : bool or dict, optional
        Whether to give funding, surplus at risk and collateral. By default if the book has liabilities. A
        table holds the options of `surplus_at_risk`, `collateral_calls` and, for tickets,
        `hedge_liabilities`.
    """

    by: Names | None = None
    scenarios: Annotated[Names, Field(min_length=1)] = ("standard",)
    backtest_days: Count | None = None
    hedge: StrictBool = True
    hedge_with: Names | None = None
    curve_paths: Annotated[Count, Field(le=LONGEST_PATH)] = 0
    term_structure: StrictBool = False
    tier1: Annotated[Any, AfterValidator(lambda given: IncomeConfig(tier1=given).tier1)] = None
    bank: Annotated[Any, AfterValidator(_bank)] = None
    pension: Annotated[Any, AfterValidator(_pension)] = None

    @model_validator(mode="before")
    @classmethod
    def _check(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given  # for pydantic to refuse
        var_options = {key: given[key] for key in VaRConfig.options() if key in given}
        return given | VaRConfig(**var_options).keywords()

    @property
    def bank_scenarios(self) -> tuple[str, ...]:
        """The scenarios that the `bank` table names, if any."""
        return (self.bank.scenarios or ()) if isinstance(self.bank, BankOptions) else ()

    @property
    def var_options(self) -> dict[str, Any]:
        """The keyword arguments of `value_at_risk`."""
        return {name: getattr(self, name) for name in VaRConfig.options()}


def _measure(written: str) -> str:
    """A measure's canonical name. Case and hyphens are ignored, and "ucits" means "ucits_absolute"."""
    name = re.sub(r"[\s-]+", "_", written.strip().lower()).replace("18f_4", "18f4").removeprefix("sec_")
    return check_choice("measure", f"{name}_absolute" if f"{name}_absolute" in RULES else name, MEASURES)


def _from_text(given: Any) -> Any:
    """A limit from its short form, "ucits-absolute" or "tracking_error=2%"."""
    if not isinstance(given, str):
        return given
    measure, equals, limit = given.partition("=")
    with suppress(ValueError):
        return {"measure": measure, "limit": float(limit)}
    return {"measure": measure, **({"limit": limit} if equals else {})}


class Limit(Checked):
    """The most that a measure may reach.

    A measure of loss, such as VaR, uses the limit only if it is a loss. Any other, such as DV01, uses it with
    either sign.

    Parameters
    ----------
    measure : str
        "var", "es", "stress", "factor", "dv01", "cs01", "vega", "value", "notional", "dts" (duration times
        spread) or "loss_on_default". Against a benchmark, "tracking_error", "active_duration" or
        "active_var". Or a regulator's limit on VaR: "ucits_absolute", "ucits_relative", "18f4_absolute",
        "18f4_relative", "18f4_closed_end_absolute" or "18f4_closed_end_relative".
    limit : float or str
        In the reporting currency, or with `share` a fraction. "5%" and "500 bp" stand for 0.05 with `share`.
        Tracking error is always a fraction, and active duration is in years. A regulator's limit needs none,
        but may be given a lower one.
    name : str, optional
        What reports call it. By default the measure's title.
    warning : float
        The fraction of the limit from which its use is a warning.
    where : dict, optional
        Only the positions with these tags, such as {"desk": "Rates"}, taken as a book of their own.
    each : str, optional
        A tag, such as "desk", "issuer" or "rating", each of whose groups has this limit.
    factor, scenario : str, optional
        For "factor" (default: each one) and "stress" (default: the worst).
    tenor : str, optional
        A range, such as "2Y to 5Y", "up to 2Y" or "over 10Y": of key rates for "dv01", and otherwise of the
        time to maturity. For "dv01" it may be one tenor, with the key rates around it, and "SOFR:10Y" or
        "SOFR:2Y to 5Y" keeps to one curve.
    issuer : str, optional
        Only this issuer's bonds and CDS.
    rating : str, optional
        Only these ratings: "BBB", "BB and below", "A and above", "AA to A", "IG", "HY" or "unrated".
    share : bool
        `limit` is a fraction of net assets, which are the whole book's value unless it states them.
    gross : bool
        Add up the sizes of longs and shorts, instead of netting them.
    worst : int, optional
        With `each`, how many groups to list, beside all that are at warning level or worse. By default all,
        or 10 where there are more than 500.
    confidence, horizon : optional
        Of a limit on VaR or ES, in place of the report's. A UCITS limit is rescaled to them.
    """

    measure: Annotated[str, AfterValidator(_measure)]
    limit: Annotated[StrictFloat, Field(gt=0)]
    warning: Annotated[StrictFloat, Field(gt=0, le=1)] = 0.8
    name: str | None = None
    where: dict[str, str] = Field(default_factory=dict)
    each: str | None = None
    factor: str | None = None
    scenario: str | None = None
    tenor: str | None = None
    issuer: str | None = None
    rating: str | None = None
    share: StrictBool = False
    gross: StrictBool = False
    worst: Annotated[StrictInt, Field(ge=1)] | None = None
    confidence: StrictFloat | None = None
    horizon: StrictInt | None = None

    @model_validator(mode="before")
    @classmethod
    def _shares(cls, given: Any) -> Any:
        """Fill in a regulator's limit, and read "5%" or "500 bp" as a share of net assets."""
        if not isinstance(given, dict):
            return given
        measure = _measure(given["measure"]) if isinstance(given.get("measure"), str) else ""
        if measure in RULES and given.get("limit") is None:
            given = given | {"limit": RULES[measure].most}
        if measure in ("tracking_error", *RULES):
            given = given | {"share": True}
        written = given.get("limit")
        if isinstance(written, str) and (share := re.fullmatch(r"\s*(\d*\.?\d+)\s*(%|bps?)\s*", written)):
            return given | {"limit": float(share[1]) / (100 if share[2] == "%" else 10_000), "share": True}
        return given

    @model_validator(mode="after")
    def _check(self) -> Self:
        for key, measure in _QUALIFIERS.items():
            if getattr(self, key) is not None and self.measure != measure:
                raise InputError(f'{key} goes with measure = "{measure}", not "{self.measure}". Remove one.')
        span = None if self.tenor is None else tenor_range(self.tenor)
        if self.tenor is not None and self.measure != "dv01" and (span is None or span.curve):
            raise InputError(
                f'tenor goes with measure = "dv01", not "{self.measure}", unless it is a range of '
                'maturities. Write one such as "2Y to 5Y".'
            )
        if self.rating is not None:
            rating_range(self.rating)
        if self.gross and self.measure not in SUMS:
            raise InputError(f'gross goes with a sum over positions, not "{self.measure}". Remove it.')
        if self.worst is not None and self.each is None:
            raise InputError('worst goes with each, such as each = "issuer". Add that, or remove it.')
        if self.share and self.limit > 1 and self.measure not in ("notional", *RULES) and not self.gross:
            raise InputError(
                f"limit is {self.limit:,g} times the book's value. A share is a fraction: write 0.05 for 5%."
            )
        if self.var_options and self.measure not in ("var", "es", "active_var", *RULES):
            raise InputError(f'confidence and horizon go with VaR or ES, not "{self.measure}". Remove them.')
        VaRConfig(**self.var_options)
        if self.measure in FUND_MEASURES:
            self._check_whole_fund()
        return self

    def _check_whole_fund(self) -> None:
        title = MEASURES[self.measure]
        if parts := [key for key in ("where", "each", "tenor", "issuer", "rating") if getattr(self, key)]:
            raise InputError(f"{title} is of the whole fund. Remove {parts[0]}.")
        if self.measure == "active_duration" and self.share:
            raise InputError("Active duration is in years. Give a number, such as 0.5.")
        if rule := RULES.get(self.measure):
            rule.check(self.confidence or CONFIDENCE, self.horizon or HORIZON)
            if self.limit > rule.most:
                raise InputError(
                    f"limit is {self.limit:,.0%}, but {title} may be at most {rule.most:.0%}. Leave limit "
                    f'out, or write a lower one such as "{0.75 * rule.most:.0%}".'
                )

    @property
    def var_options(self) -> dict[str, Any]:
        """The limit's own confidence and horizon, if it has any, as arguments of `value_at_risk`."""
        return self.model_dump(include={"confidence", "horizon"}, exclude_none=True)


class Freshness(Checked):
    """How old data may be, in business days, when no `as_of` is given. Yesterday's close is 1 day old.

    Parameters
    ----------
    max_age : int, optional
        Of each history. By default one step of it.
    max_book_age : int
        How far a book that states its date may lie behind the market.
    holidays : list of date
        Further days on which no data is due.
    allow_stale : bool
        Unless `max_age` is given, write the report on old data too, and mark it "Not current".
    """

    max_age: Count | None = None
    max_book_age: Count = 7
    holidays: tuple[date, ...] = ()
    allow_stale: StrictBool = False


class Email(Checked):
    """Delivery by SMTP.

    Parameters
    ----------
    host, sender : str
        The server, and the address that the mail is from.
    to : list of str
        Plain addresses.
    port : int, optional
        By default 587, 465 or 25, to suit `security`.
    security : {"starttls", "tls", "none"}
        How the connection is encrypted.
    user, password_env : str, optional
        A login, and the environment variable that holds its password.
    attach : list of {"html", "xlsx", "json"}
        The forms of the report to attach.
    when : {"always", "warning", "breach"}
        Send at that status or worse.
    timeout : float
        Seconds for the whole delivery.
    """

    host: Annotated[str, Field(min_length=1)]
    sender: Address
    to: Annotated[tuple[Address, ...], _Listed, Field(min_length=1)]
    port: Annotated[StrictInt, Field(ge=1, le=65535)] | None = None
    security: Literal["starttls", "tls", "none"] = "starttls"
    user: str | None = None
    password_env: Variable = "RISK_SMTP_PASSWORD"
    attach: Annotated[tuple[Literal["html", "xlsx", "json"], ...], _Listed] = ("html", "xlsx")
    when: When = "always"
    timeout: Seconds = 60

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.user and self.security == "none":
            raise InputError('a password is never sent unencrypted. Set security to "starttls" or "tls".')
        return self


class Webhook(Checked):
    """Delivery of the headline figures as JSON. The address and any token come from the environment.

    Parameters
    ----------
    url_env, token_env : str
        The environment variables that hold the address and any bearer token.
    format : {"json", "teams"}, optional
        "teams" for an Adaptive Card alone, or "json" for none. By default an address of Microsoft's gets the
        card beside the figures.
    when : {"always", "warning", "breach"}
        Send at that status or worse.
    timeout : float
        Seconds for the whole delivery.
    """

    url_env: Variable = "RISK_WEBHOOK_URL"
    token_env: Variable | None = None
    format: Literal["json", "teams"] | None = None
    when: When = "always"
    timeout: Seconds = 30


class ReportConfig(Checked):
    """Everything that defines a report. Each table may be given as a dict.

    Parameters
    ----------
    title : str
        The report's heading.
    out : path, optional
        The report folder.
    data : Inputs
        The book and its market. By default the simulated sample.
    analysis : Analysis
        What is worked out.
    limits : list of Limit
        What is checked. Each may be text: a regulator's limit by name, or such as "tracking_error=2%".
    freshness : Freshness
        How old the data may be.
    email, webhook : Email, Webhook, optional
        Where the report is sent.

    Examples
    --------
    >>> config = ReportConfig(analysis={"horizon": 10}, limits=[{"measure": "var", "limit": 2e6}])
    >>> ReportConfig.from_toml(config.to_toml()).limits == config.limits
    True
    """

    title: str = "Risk report"
    out: Path | None = None
    data: Inputs = Field(default_factory=Inputs)
    analysis: Analysis = Field(default_factory=Analysis)
    limits: Annotated[tuple[Annotated[Limit, BeforeValidator(_from_text)], ...], _Listed] = ()
    freshness: Freshness = Field(default_factory=Freshness)
    email: Email | None = None
    webhook: Webhook | None = None

    @field_validator("data", mode="before")
    @classmethod
    def _inputs(cls, given: Any) -> Any:
        return Inputs.from_dict(given) if isinstance(given, dict) else given

    @field_validator("data")
    @classmethod
    def _check_data(cls, data: Inputs) -> Inputs:
        if data.as_of is not None:  # any date, even an empty one, turns the check for stale data off
            to_timestamp(data.as_of, "as_of")
        for key in ("currency", "sample", "contact"):
            if not isinstance(value := getattr(data, key), str | None):
                raise InputError(f"{key} is {value!r:.80}. Give text, in quotes.")
        return data

    @field_validator("limits", mode="before")
    @classmethod
    def _check_count(cls, given: Any) -> Any:
        if isinstance(given, list | tuple):
            _LIMIT_COUNT.check(len(given), "the list")
        return given

    @classmethod
    def from_toml(cls, text: str, folder: Path | None = None, source: str = "config") -> "ReportConfig":
        """From TOML text.

        Parameters
        ----------
        text : str
            The config.
        folder : Path, optional
            Where relative paths are taken from.
        source : str
            Names the text in errors.
        """
        keys = parse_toml(text, source)
        try:
            config = cls(**keys)
        except InputError as error:
            raise error.within(source) from None
        for key, table in config.data.sources.items():
            if others := [place for place in table.places if not isinstance(place, str)]:
                raise InputError(f"{source}: {key} names {others[0]!r:.80}. Give a path, in quotes.")
        return config if folder is None else config.under(folder)

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> "ReportConfig":
        """From a TOML file.

        Parameters
        ----------
        path : path
            Paths in the file are relative to it, and `out` is by default "reports" beside it.
        """
        path = Path(path).expanduser()
        if not path.is_file():
            raise InputError(f"Cannot read {path}: there is no such file. `risk init` writes a config.")
        if not (text := read_text(path)).strip():  # which would run on the sample, and check no limit
            raise InputError(f"{path} is empty. Restore it, or write a new one with `risk init`.")
        config = cls.from_toml(text, source=path.name)
        return config.changed(out=config.out or "reports").under(path.absolute().parent)

    def under(self, folder: Path) -> "ReportConfig":
        """The same config, with its relative paths resolved.

        Parameters
        ----------
        folder : Path
            Where they are taken from.

        Returns
        -------
        ReportConfig
            A copy.
        """

        def resolved(scenarios: tuple[str, ...]) -> list[str]:
            return [
                str(folder / os.path.expanduser(name)) if is_file_name(name) else name for name in scenarios
            ]

        analysis = self.analysis.changed(scenarios=resolved(self.analysis.scenarios))
        if analysis.bank_scenarios:
            analysis = analysis.changed(
                bank=analysis.bank.changed(scenarios=resolved(analysis.bank_scenarios))
            )
        out = self.out and folder / os.path.expanduser(self.out)
        return self.changed(out=out, data=self.data.under(folder), analysis=analysis)

    def pinned(self, as_of: date | str) -> "ReportConfig":
        """The config that repeats a run from anywhere.

        Parameters
        ----------
        as_of : date or "YYYY-MM-DD"
            The run's date.

        Returns
        -------
        ReportConfig
            A copy with that date, full paths and no delivery.
        """
        data = replace(self.data, as_of=as_of)
        return self.changed(data=data, out=None, email=None, webhook=None).under(Path.cwd())

    def to_toml(self) -> str:
        """TOML text that `from_toml` reads back. Keys at their defaults are left out."""
        keys = self.model_dump(mode="json", exclude={"data"}, exclude_defaults=True, exclude_none=True)
        return tomli_w.dumps({"data": _without_none(self.data.to_dict()), **keys})


def _without_none(table: dict[str, Any]) -> dict[str, Any]:
    """Without the keys that are None, for which TOML has no word."""
    return {k: _without_none(v) if isinstance(v, dict) else v for k, v in table.items() if v is not None}


def is_file_name(scenario: str) -> bool:
    """Whether an entry of `Analysis.scenarios` names a file."""
    return bool(_FILE.search(scenario))


def example_config() -> str:
    """A commented config, which runs on the simulated sample as it stands.

    Returns
    -------
    str
        TOML text.
    """
    return (bundled("data") / "report.toml").read_text(encoding="utf-8")
