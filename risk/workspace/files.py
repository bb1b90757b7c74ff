"""Files as they were given. They are held in memory, so a name is never taken for a path."""

import hashlib
import io
import re
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import PureWindowsPath


@dataclass(frozen=True)
class File:
    """A file's name and bytes.

    Attributes
    ----------
    name : str
        Without a folder.
    data : bytes
        Its content.
    """

    name: str
    data: bytes = field(repr=False)

    @classmethod
    def named(cls, name: str, data: bytes) -> "File":
        """Make a file, with any folders and control characters removed from its name.

        Parameters
        ----------
        name : str
            A name or a path.
        data : bytes
            The content.
        """
        return cls(re.sub(r"[\x00-\x1f]", "", PureWindowsPath(name).name)[-150:] or "file", data)

    @cached_property
    def digest(self) -> str:
        """A hash of the whole content."""
        return hashlib.sha256(self.data).hexdigest()

    def open(self) -> io.BytesIO:
        """A fresh stream that carries the name, for the readers' messages."""
        stream = io.BytesIO(self.data)
        stream.name = self.name
        return stream
