"""Writes that leave either all the old files or all the new ones, whatever interrupts them.

New files are made in a hidden scratch folder beside their destination, and then renamed into place.
The writer holds a lock on its scratch folder. The system drops that lock when a process dies, which
is how a later writer tells what a killed process left from what a live one is using.
"""

import hashlib
import json
import os
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from ipss_bench.errors import BenchError
from ipss_bench.util.interrupts import cleaning_up_first

Content = bytes | Iterable[bytes]  # a large file comes in pieces
PARTIAL = ".partial"
# A change in progress has a scratch name, with 32 hexadecimal digits.
SCRATCH_GLOB = "." + "?" * 32 + PARTIAL
_SCRATCH_NAME = re.compile(r"\.[0-9a-f]{32}\.partial")
_LOCK_SUFFIX = ".lock"
_JOURNAL = "journal.json"


class WriteError(BenchError, OSError):
    """A file cannot be written, as when its folder is full or closed to us."""


def write_files(folder: Path, files: Mapping[str, Content]) -> None:
    """Write all the files or none. A name may lead into a subfolder, as in `folds/1-train.csv`."""
    with transaction(folder) as change:
        for name, content in files.items():
            change.write(name, content)


def write_locked(path: Path, content: Iterable[bytes]) -> None:
    """Write one file, whole or not at all, for a caller that keeps other writers out of its folder.

    That needs no lock and no scratch folder, which take far longer than a small file does.
    """
    scratch = _scratch_path(path.parent)
    with cleaning_up_first(), _as_write_error(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with scratch.open("wb") as file:
                _copy_permissions(path, scratch)
                file.writelines(content)
            scratch.replace(path)
        finally:
            scratch.unlink(missing_ok=True)


def file_digest(path: Path) -> str | None:
    """Return a file's SHA-256, or None if there is no such file.

    Carriage returns are left out, since Git adds them to text on Windows.
    """
    if not path.is_file():
        return None
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while piece := file.read(1 << 20):
            digest.update(piece.replace(b"\r", b""))
    return digest.hexdigest()


def is_inside(name: str) -> bool:
    """Return whether a relative path, which others may have written, stays inside its folder."""
    if re.search(r"[\\:\0]", name):
        return False
    return all(part not in ("", ".", "..") for part in name.split("/"))


class Transaction:
    """Changes to several files of a folder, which `commit` makes together.

    For the nth change, the scratch folder holds the new file as `n.new`. During the commit it also
    holds the old file as `n.old`, and a journal from which `_undo` can put the old files back.
    """

    def __init__(self, folder: Path, scratch: Path) -> None:
        self._folder = folder
        self._scratch = scratch
        self._digests: dict[str, str | None] = {}  # None for a file to delete

    def write(self, name: str, content: Content) -> str | None:
        """Prepare a new file, with the permissions of any that it replaces. Return its digest."""
        path = self._folder / name
        new = self._scratch / f"{len(self._digests)}.new"
        with _as_write_error(path), new.open("wb") as file:
            _copy_permissions(path, new)  # while it is empty, so that nothing private is exposed
            file.writelines([content] if isinstance(content, bytes) else content)
        self._digests[name] = file_digest(new)
        return self._digests[name]

    def delete(self, name: str) -> None:
        """Mark a file for deletion."""
        self._digests[name] = None

    def commit(self) -> None:
        """Put the new files in place and delete the marked ones."""
        needs_journal = len(self._digests) > 1  # a single rename cannot be cut in half
        if needs_journal:
            self._write_journal()
        for at, (name, digest) in enumerate(self._digests.items()):
            path = self._folder / name
            with _as_write_error(path):
                if digest is None:
                    path.unlink(missing_ok=True)
                else:
                    path.parent.mkdir(parents=True, exist_ok=True)
                    (self._scratch / f"{at}.new").replace(path)
        if needs_journal:
            (self._scratch / _JOURNAL).unlink()

    def _write_journal(self) -> None:
        """Keep each old file, and record each change, so that the commit can be undone."""
        journal = []
        for at, (name, digest) in enumerate(self._digests.items()):
            path = self._folder / name
            existed = path.is_file()
            if existed:
                with _as_write_error(path):
                    _link_or_copy(path, self._scratch / f"{at}.old")
            journal.append((name, digest, existed))
        with _as_write_error(self._folder):
            (self._scratch / _JOURNAL).write_text(json.dumps(journal))


@contextmanager
def transaction(folder: Path) -> Iterator[Transaction]:
    """Yield a `Transaction`, and commit it unless the block raises."""
    with scratch_folder(folder) as scratch:
        change = Transaction(folder, scratch)
        yield change
        change.commit()


@contextmanager
def scratch_folder(folder: Path) -> Iterator[Path]:
    """Yield a new hidden folder inside `folder`, and remove it afterwards, even after Ctrl-C.

    The scratch folders that killed processes left there are removed first.
    """
    scratch = _scratch_path(folder)
    with cleaning_up_first(), ExitStack() as stack:
        with _as_write_error(folder):
            folder.mkdir(parents=True, exist_ok=True)
            _remove_abandoned(folder)
            stack.enter_context(_locked(scratch))  # first, so that it is never seen unlocked
            scratch.mkdir()
        try:
            yield scratch
        finally:
            # The first error is the one to report, and `recover` will try again.
            with suppress(OSError):
                _undo(scratch)


def recover(folder: Path) -> None:
    """Undo the transactions that killed processes left in a folder, and remove all their traces.

    The caller should keep other writers out of the folder meanwhile.
    """
    names = {path.name.removesuffix(_LOCK_SUFFIX) for path in folder.glob(f".*{PARTIAL}*")}
    for name in filter(_SCRATCH_NAME.fullmatch, names):
        with suppress(TimeoutError), _locked(folder / name):
            _undo(folder / name)


def _scratch_path(folder: Path) -> Path:
    return folder / f".{uuid4().hex}{PARTIAL}"


def _remove_abandoned(folder: Path) -> None:
    """Remove the scratch folders that no process holds, and change no other file.

    One with a journal is left for `recover`, since it holds old files that may have to go back.
    """
    for scratch in folder.glob(f".*{PARTIAL}"):
        if _SCRATCH_NAME.fullmatch(scratch.name):
            with suppress(OSError), _locked(scratch):  # it may be in use, or another user's
                if not (scratch / _JOURNAL).exists():
                    shutil.rmtree(scratch)


@contextmanager
def _locked(scratch: Path) -> Iterator[None]:
    """Hold the lock of a scratch folder, or raise TimeoutError if another writer has it."""
    from filelock import FileLock

    path = scratch.with_name(scratch.name + _LOCK_SUFFIX)
    lock = FileLock(path)
    lock.acquire(blocking=False)
    try:
        yield
    finally:
        lock.release()
        with suppress(OSError):
            path.unlink()


def _undo(scratch: Path) -> None:
    """Put back the files that an unfinished commit changed, and remove its scratch folder."""
    if scratch.is_file():
        scratch.unlink()
        return
    try:
        journal = json.loads((scratch / _JOURNAL).read_bytes())
    except (FileNotFoundError, ValueError):
        journal = []  # nothing has been changed yet, or everything has
    for at, (name, digest, existed) in enumerate(journal):
        if not is_inside(name) or (scratch / f"{at}.new").exists():
            continue
        path = scratch.parent / name
        old = scratch / f"{at}.old"
        if file_digest(path) != digest:  # it is not, or is no longer, what the commit put there
            continue
        if not existed:
            path.unlink(missing_ok=True)
        elif old.exists():
            old.replace(path)
    shutil.rmtree(scratch, ignore_errors=True)


def _copy_permissions(old: Path, new: Path) -> None:
    """Give a new file the mode and the group of an old one, as far as the system allows."""
    if os.name == "posix" and old.is_file():
        with suppress(OSError):  # we may not belong to that group
            os.chown(new, -1, old.stat().st_gid)
        with suppress(OSError):  # memory sticks have no modes
            shutil.copymode(old, new)


def _link_or_copy(path: Path, copy: Path) -> None:
    """Keep a file's content under a second name."""
    try:
        os.link(path, copy)
    except OSError:  # memory sticks and some network drives have no links
        shutil.copy2(path, copy)


@contextmanager
def _as_write_error(path: Path) -> Iterator[None]:
    """Turn an OSError into a WriteError that names the user's path, not our scratch file."""
    try:
        yield
    except OSError as error:
        if isinstance(error, PermissionError):
            remedy = "Close any program that has it open, check its permissions, and run again."
        else:
            remedy = "Fix that and run again."
        raise WriteError(f"cannot write to {path}: {error.strerror or error}. {remedy}") from None
