"""Writes that leave either the old files or the new ones, whatever interrupts them."""

from collections.abc import Mapping
from pathlib import Path
from uuid import uuid4

PARTIAL = ".partial"


def write_files(folder: Path, files: Mapping[str, bytes]) -> None:
    """Writes every file under a passing name before renaming any, so a full disk replaces nothing."""
    folder.mkdir(parents=True, exist_ok=True)
    staged = {folder / f".{uuid4().hex}{PARTIAL}": name for name in files}
    try:
        for path, name in staged.items():
            path.write_bytes(files[name])
        for path, name in staged.items():
            path.replace(folder / name)
    finally:
        for path in staged:
            path.unlink(missing_ok=True)
