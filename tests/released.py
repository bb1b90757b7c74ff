"""The last release's own files, taken from the repository's history."""

import io
import subprocess
import zipfile
from pathlib import Path

RELEASE = "fdb455f"
ROOT = Path(__file__).parent.parent


def unpacked_release(folder):
    """Fill a folder with the release's tree. On PYTHONPATH, it is what `import risk` finds."""
    archive = subprocess.run(
        ["git", "archive", "--format=zip", RELEASE], cwd=ROOT, check=True, capture_output=True
    )
    zipfile.ZipFile(io.BytesIO(archive.stdout)).extractall(folder)
    return folder
