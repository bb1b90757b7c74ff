"""Drives the app as a visitor would, without a browser."""

import io
import zipfile

from streamlit.testing.v1 import AppTest

from risk.core.bundled import bundled
from risk.workbench.show import FAULT

PAGES = sorted(path.stem for path in (bundled("app") / "views").glob("*.py"))


class Visitor:
    """One session. Every drawing is checked for a fault, and for a table that is totalled twice."""

    has_total_group = False

    def __init__(self, page="data"):
        self.app = AppTest.from_file(str(bundled("app") / "streamlit_app.py"), default_timeout=300)
        self.open(page)

    @property
    def visit(self):
        return self.app.session_state["visit"]

    @property
    def views(self):
        return [tab.label for tab in self.app.tabs] or [None]

    @property
    def errors(self):
        return [unescaped(error.value) for error in self.app.error]

    @property
    def code(self):
        return self.app.code[-1].value

    def draw(self):
        if self.view:
            self.app.session_state[f"{self.page}.view"] = self.view
        self.app.run()
        assert not self.app.exception
        assert FAULT not in self.errors, (self.page, self.view)
        for grid in self.app.dataframe:  # a second total would count the first
            assert list(grid.value.index.astype("str").str.strip()).count("Total") < 2 or self.has_total_group
        return self

    def open(self, page, view=None):
        self.page, self.view = page, view
        self.app.switch_page(f"views/{page}.py")
        return self.draw()

    def control(self, label):
        found = [
            node
            for node in self.app._tree
            if getattr(node, "label", None) == label and hasattr(node, "set_value")
        ]
        if len(found) > 1:  # the page's own control, and not the filter's box for a tag of that name
            found = [node for node in found if not (node.key or "").startswith("filter.")]
        assert len(found) == 1, f"{len(found)} controls are labelled {label!r}"
        return found[0]

    def set(self, label, value):
        control = self.control(label)
        control.set_value(str(value) if control.type == "text_input" and value is not None else value)
        return self.draw()

    def press(self, label):
        return self.set(label, True)

    def send(self, label, name, content, several=False):
        file = (name, content.encode() if isinstance(content, str) else content, "application/octet-stream")
        return self.set(label, [file] if several else file)

    def upload(self, table, name, content):
        """Drop a file, and say what it holds even if that is not what it looks like."""
        self.open("data", "Load").send("Your files", name, content, several=True)
        next(box for box in self.app.selectbox if box.label.endswith(" holds")).set_value(table)
        return self.draw()

    def imports(self, content, name="w.zip"):
        return self.open("workspace", "Workspaces").send("A saved workspace", name, content)

    def exported(self):
        return zipfile.ZipFile(io.BytesIO(self.visit.workspace.to_zip()))

    def reimported(self):
        """What another visitor has after importing this one's zip."""
        return Visitor().imports(self.visit.workspace.to_zip()).visit

    def figure(self, label):
        """The number on the card whose label starts so."""
        card = next(card for card in self.app.metric if unescaped(card.label).startswith(label))
        return float(unescaped(card.value).replace(",", "").removesuffix("%").replace(" bn", "e9"))


def unescaped(markdown):
    return markdown.replace("\\", "").replace("\u2060", "")
