"""What a user has typed or chosen in the app but not yet applied.

No command or report uses a draft, so drafts are kept beside the workspace's database and stay out of its log
and its zips. Each is a file of its own, so that two tabs that edit different drafts do not conflict.
"""

import hashlib
import json
import tempfile
from datetime import date
from pathlib import Path
from typing import Any

_DATE = "$date"


class Drafts:
    """Plain values and dates by name. Those that could not be written wait in `unsaved`."""

    def __init__(self, workspace_folder: Path) -> None:
        self.folder = workspace_folder / "drafts"
        self.unsaved: dict[str, Any] = {}

    def get(self, name: str, default: Any = None) -> Any:
        """The draft of that name, or else `default`."""
        if name in self.unsaved:
            return self.unsaved[name]
        try:
            return json.loads(self._path(name).read_bytes(), object_hook=_decoded)
        except (OSError, ValueError):
            return default

    def put(self, name: str, value: Any) -> None:
        """Keep a value in place of any of that name."""
        try:
            text = json.dumps(value, default=_encoded)
            self.folder.mkdir(0o700, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=self.folder) as aside:  # so that nobody reads half of it
                (file := Path(aside, "new")).touch(0o600)
                file.write_text(text, "utf-8")
                file.replace(self._path(name))
        except (OSError, TypeError):
            self.unsaved[name] = value
        else:
            self.unsaved.pop(name, None)

    def _path(self, name: str) -> Path:
        return self.folder / f"{hashlib.sha256(json.dumps(name).encode()).hexdigest()[:32]}.json"


def _encoded(value: Any) -> Any:
    if type(value) is date:
        return {_DATE: value.isoformat()}
    raise TypeError(f"A {type(value).__name__} is not a plain value.")


def _decoded(fields: dict[str, Any]) -> Any:
    return date.fromisoformat(fields[_DATE]) if list(fields) == [_DATE] else fields
