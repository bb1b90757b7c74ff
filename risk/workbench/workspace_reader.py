"""Loads a workspace's tables for the pages, and later only those that have changed."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, replace

from risk.config.credit_rules import CreditRule
from risk.core.errors import InputError
from risk.ingest.inputs import Inputs, Source
from risk.ingest.samples import sample_benchmark
from risk.ingest.table_keys import BOOKS
from risk.pricing import Book, BookHistory
from risk.workbench.dataset import Dataset, Loaded, reading_code
from risk.workspace import Workspace


def _with_credit_rules(loaded: Loaded, rules: Sequence[CreditRule]) -> Loaded:
    """A benchmark under the book's credit rules, so that an issuer is the same on both sides."""
    code = f"{loaded.code}.with_credit_rules({[rule.to_dict() for rule in rules]!r}, strict=False)"
    return replace(loaded, value=loaded.value.with_credit_rules(rules, strict=False), code=code)


@dataclass
class Reader:
    """Reads a workspace. `data` is what it read last, when the tables had these `versions`."""

    workspace: Workspace
    data: Dataset = field(default_factory=Dataset)
    versions: dict[str, Hashable] = field(default_factory=dict)
    _sample: Dataset = field(default_factory=Dataset)
    _benchmark: tuple[Hashable, Loaded | None] = (None, None)

    def read(self, settings: Inputs) -> Dataset:
        """The data under some settings. An unchanged table stays the same object, with its results."""
        if settings.sample != self._sample.sample:
            self._sample = Dataset.of_sample(settings.sample) if settings.sample else Dataset()
        versions = self._versions(settings.skip_unsupported)
        tables = dict(self._sample.tables)
        for key, version in versions.items():
            is_same = self.versions.get(key) == version
            tables[key] = self.data.tables[key] if is_same else self._table(key, settings.skip_unsupported)
        self.data, self.versions = self.data.with_stored(tables, replace(settings, as_of=None)), versions
        return self.data

    def benchmark(self) -> Loaded | None:
        """The stored benchmark, or else the one that comes with the sample, under the credit rules."""
        settings = self.data.settings
        stored = self.workspace.contents()["version"].get("benchmark")
        if (
            version := (stored, settings.sample, settings.skip_unsupported, settings.credit_rules)
        ) != self._benchmark[0]:
            loaded = None if stored is None else self._table("benchmark", settings.skip_unsupported)
            if loaded is None and settings.sample == "fund":
                loaded = Loaded(sample_benchmark(), "risk.sample_benchmark()")
            if loaded and loaded.value is not None and settings.credit_rules:
                loaded = _with_credit_rules(loaded, settings.credit_rules)
            self._benchmark = version, loaded
        return self._benchmark[1]

    def _versions(self, skip_unsupported: bool) -> dict[str, Hashable]:
        stored = self.workspace.contents()["version"]
        books = (
            (skip_unsupported, *stored[stored.index.str.startswith("book")].items()) if len(stored) else ()
        )
        return {
            key: books if key == "book" else stored.get(key)
            for key in self.workspace.keys
            if key != "benchmark"
        }

    def _table(self, key: str, skip_unsupported: bool) -> Loaded:
        options = {"skip_unsupported": True} if key in BOOKS and skip_unsupported else {}
        source = self.workspace.source(key)
        source = source and Source(source.places, {**source.options, **options})
        try:
            value = self.workspace.table(key, **options)
        except InputError as error:
            if source is None or any(isinstance(place, str) for place in source.places):
                return Loaded(None, error=error)
            return Loaded.of_saved(key, source)
        if source and not isinstance(value, BookHistory):
            return Loaded(value, reading_code(key, source), source)
        if isinstance(value, Book) and key == "book":
            return Loaded.of_edits(value)
        return Loaded(value, f"risk.Workspace({self.workspace.name!r}).table({key!r})", source)
