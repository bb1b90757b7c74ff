"""Says what new data would add, replace or remove, and asks first if the visitor's own data would go."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import streamlit as st

from risk.ingest.table_keys import curve_key, short_name, table_of
from risk.pricing import BookHistory
from risk.workbench import editable_grid, show
from risk.workbench.calls import page_run
from risk.workbench.dataset import Loaded
from risk.workbench.uploads import TABLE_NAMES, describe
from risk.workbench.visit import current
from risk.workbench.wording import escaped
from risk.workspace.tables import SAMPLE_LIMITS

_BADGES = {
    "Add": ":green-badge[:material/add: Add]",
    "Replace": ":orange-badge[:material/swap_horiz: Replace]",
    "Remove": ":red-badge[:material/remove: Remove]",
    "Keep": ":gray-badge[:material/check: Keep]",
}


class Effect(NamedTuple):
    """One thing that a load would do. `is_loss` is true if some of the visitor's own data would go."""

    action: str
    title: str
    words: str
    is_loss: bool = False


@dataclass(frozen=True)
class DataLoad:
    """Data to load as one change: some `tables` by key, or a `sample`. `words` describe it in the log.

    With `sole_curves`, every curve that is not among its tables is removed.
    """

    words: str
    tables: Mapping[str, Loaded] = field(default_factory=dict)
    sole_curves: bool = False
    sample: str | None = None

    def effects(self) -> list[Effect]:
        """What it would do to the data in use."""
        visit = current()
        if visit.data.sample:
            return [*leaving_sample(), *(_effect_of(key, new, None) for key, new in self.tables.items())]
        in_use = tables_in_use()
        curves = [key for key in in_use if table_of(key) == "curves"]
        found = []
        for key, new in self.tables.items():
            like = curves[0] if key == "curves" and curves else key
            found.append(_effect_of(key, new, in_use.pop(like, None)))
        drops_curves = self.sole_curves or "curves" in self.tables
        for key, old in in_use.items():
            if self.sample or (drops_curves and key in curves):
                found.append(Effect("Remove", title(key), _summary(old), is_loss=True))
        if self.sample:
            found.append(Effect("Add", "Simulated sample", "it is never mixed with other data"))
        return found

    def apply(self) -> None:
        """Load it, say so, and draw the app again."""
        visit = current()
        if self.sample:
            visit.use_sample(self.sample, self.words)
        else:
            visit.use_tables(self.tables, self.words, sole_curves=self.sole_curves)
        st.session_state.pop("pending_load", None)
        st.session_state["just_loaded"] = page_run().page
        show.rerun_with_message(f"{self.words}. Undo takes it back.")


def tables_in_use() -> dict[str, Loaded]:
    """The tables in use, curves first and each under the name that the market gives it."""
    visit = current()
    data = visit.data
    keys = map(curve_key, data.market.curves) if data.market else data.curves
    in_use = dict(zip(keys, data.curves.values(), strict=True))
    in_use |= {key: loaded for key, loaded in data.tables.items() if key not in data.curves}
    return in_use | ({"benchmark": visit.loaded_benchmark} if visit.loaded_benchmark else {})


def title(key: str) -> str:
    """What a page calls a table."""
    return f"{short_name(key)} curve" if key.startswith("curves:") else TABLE_NAMES[key]


def _summary(loaded: Loaded) -> str:
    source, holds, _ = describe(loaded.value)
    return f"{source} ({holds})" if source else holds


def _effect_of(key: str, new: Loaded, old: Loaded | None) -> Effect:
    if old is None:
        return Effect("Add", title(key), _summary(new))
    name = "The books of every date" if isinstance(old.value, BookHistory) else title(key)
    return Effect("Replace", name, f"{_summary(new)}, in place of {_summary(old)}", is_loss=True)


def leaving_sample() -> list[Effect]:
    """What goes and what stays when any other data takes the sample's place."""
    visit = current()
    is_changed = bool(visit.workspace.keys or editable_grid.edits("book"))
    own = [limit for limit in visit.config.limits if limit not in SAMPLE_LIMITS]
    words = "all of it goes, with its limits" + (" and your changes to its book" if is_changed else "")
    found = [Effect("Replace", "The simulated sample", words, is_changed)]
    return found + [Effect("Keep", "Limits", f"the {len(own):,} that you set")] * bool(own)


def list_effects(effects: list[Effect]) -> None:
    """A line for each effect."""
    lines = (f"{_BADGES[each.action]} **{escaped(each.title)}:** {escaped(each.words)}" for each in effects)
    st.markdown("  \n".join(lines))


def request(load: DataLoad) -> None:
    """Apply a load at once if none of the visitor's own data would go, and otherwise ask first."""
    if any(effect.is_loss for effect in load.effects()):
        st.session_state["pending_load"] = load
        st.rerun()
    load.apply()


def confirm_pending() -> None:
    """Ask the visitor to confirm the load that is waiting, if there is one."""
    if "pending_load" in st.session_state:
        _dialog(st.session_state["pending_load"])


def _decline() -> None:
    st.session_state.pop("pending_load", None)


@st.dialog("Replace your data?", width="medium", on_dismiss=_decline)
def _dialog(load: DataLoad) -> None:
    list_effects(load.effects())
    st.caption("Undo, in the sidebar, takes it back. To keep both, make a new workspace first.")
    with show.errors_in_place(), st.container(horizontal=True):
        if st.button("Replace", type="primary"):
            load.apply()
        if st.button("Keep my data"):
            _decline()
            st.rerun()
