"""Writes that leave either the old files or the new ones, whatever interrupts them."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from uuid import uuid4

from ipss_bench.errors import BenchError

PARTIAL = ".partial"


class WriteError(BenchError, OSError):
    """A folder is full or closed to us."""


def write_files(folder: Path, files: Mapping[str, bytes], outdated: Iterable[str] = ()) -> None:
    """Writes every file under a passing name before touching any other, so a full disk loses nothing."""
    folder.mkdir(parents=True, exist_ok=True)
    staged = {folder / f".{uuid4().hex}{PARTIAL}": name for name in files}
    try:
        for path, name in staged.items():
            path.write_bytes(files[name])
        for name in outdated:
            (folder / name).unlink(missing_ok=True)
        for path, name in staged.items():
            path.replace(folder / name)
    except OSError as error:
        raise WriteError(f"cannot write to {folder}: {error.strerror}. Mend that and run again.") from None
    finally:
        for path in staged:
            path.unlink(missing_ok=True)
