"""Keeps many tables of positions, with one copy of each row that does not change."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from risk.core.arrays import Ints
from risk.pricing.history.matching import column_hash
from risk.pricing.terms import NONE

_CHANGING = 0.1  # a column that changes on more than this share of the rows in a day is stored by date


class _Pool:
    """The distinct rows of tables that have the same columns."""

    def __init__(self) -> None:
        self.parts: list[pd.DataFrame] = []
        self.hashes = pd.Index([], dtype=np.uint64)

    def places(self, frame: pd.DataFrame, hashes: Ints) -> Ints:
        """Add the rows that are new, and return each row's place in the pool."""
        places = self.hashes.get_indexer(hashes)
        if (fresh := places == NONE).any() or not self.parts:
            places[fresh] = len(self.hashes) + np.arange(fresh.sum())
            self.parts.append(frame[fresh])
            self.hashes = self.hashes.append(pd.Index(hashes[fresh]))
        return places.astype(np.int32)

    def rows(self, places: Ints) -> pd.DataFrame:
        """The rows at some places."""
        parts = self.parts
        if len(parts) > 1:
            parts = self.parts = [pd.concat(parts)]
        return parts[0].take(places)


@dataclass(frozen=True)
class StoredTable:
    """A table, stored as places in a pool of rows, plus the columns that change daily, such as prices."""

    pool: _Pool
    places: Ints
    changing: dict[str, pd.api.extensions.ExtensionArray]
    columns: list[str]

    def frame(self) -> pd.DataFrame:
        """The table as it was given."""
        return self.pool.rows(self.places).assign(**self.changing)[self.columns]

    def of_ids(self, ids: pd.Index) -> "StoredTable":
        """The rows that have these ids."""
        kept = self.pool.rows(self.places).index.isin(ids)
        changing = {name: cells[kept] for name, cells in self.changing.items()}
        return StoredTable(self.pool, self.places[kept], changing, self.columns)


class TableStore:
    """Stores tables that are indexed by id, in the order of their dates. `cells` counts the stored cells."""

    def __init__(self) -> None:
        self.cells = 0
        self._pools: dict[tuple[tuple[str, str], ...], _Pool] = {}
        self._changing: set[str] = set()
        self._last: tuple[pd.Index, dict[str, Ints], StoredTable] | None = None

    def add(self, frame: pd.DataFrame) -> StoredTable:
        """Store the next table."""
        ids = pd.Index(column_hash("id", frame.index.to_series()))
        hashes = {name: column_hash(name, frame[name]) for name in frame}
        changing = {}
        if self._last is not None:
            last_ids, last_hashes, last = self._last
            before = last_ids.get_indexer(ids)
            kept = np.flatnonzero(before != NONE)
            for name in hashes.keys() & last_hashes.keys():
                if (hashes[name][kept] != last_hashes[name][before[kept]]).sum() > _CHANGING * len(frame):
                    self._changing.add(name)
            for name in self._changing & hashes.keys():
                same = name in last.changing and np.array_equal(hashes[name], last_hashes[name])
                changing[name] = last.changing[name] if same else frame[name].array.copy()
                self.cells += 0 if same else len(frame)
        steady = frame.drop(columns=list(changing))
        pool = self._pools.setdefault(tuple(steady.dtypes.astype("str").items()), _Pool())
        known = len(pool.hashes)
        places = pool.places(steady, sum((hashes[name] for name in steady), ids.to_numpy()))
        self.cells += (len(pool.hashes) - known) * steady.shape[1]
        if self._last is not None and np.array_equal(places, self._last[2].places):
            places = self._last[2].places
        else:
            self.cells += len(places)
        stored = StoredTable(pool, places, changing, list(frame))
        self._last = ids, hashes, stored
        return stored
