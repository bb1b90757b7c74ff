"""Files that a workspace keeps unread, for the analyses that ask for one of their own."""

from risk.workspace.changes import State
from risk.workspace.files import File
from risk.workspace.settings import section


def keep(state: State, name: str, file: File | None) -> None:
    """Store a file under a name. None removes the file of that name."""
    key = f"file.{name}"
    if file is not None:
        state.entries[key] = {"name": file.name, "sha256": state.put(file.data)}
        state.log_lines.append(f"Kept {file.name} as {name}")
    elif state.entries.pop(key, None):
        state.log_lines.append(f"Removed the file for {name}")


def files_of(state: State) -> dict[str, File]:
    """The files by the names under which they are kept."""
    return {
        name: File(entry["name"], state.get(entry["sha256"]))
        for name, entry in section(state, "file").items()
    }
