"""Writing to a result folder, where we replace or delete only what `run.json` says we wrote.

The contents of run.json are called the record. `info` is the coming run's, and `earlier` is that of
the run already in the folder. Its `files` has a digest of each file, which shows later edits. A
version is that of the folder's format, and not of the package.
"""

import json
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from filelock import FileLock, Timeout

from ipss_bench.errors import InputError
from ipss_bench.results.folder import ResultSet
from ipss_bench.results.record import (
    INFO_FILE,
    REPORTS,
    Info,
    configured,
    data_source,
    info_bytes,
    is_from_memory,
    is_unchanged,
    read_info,
    runs_of,
    traits_of,
)
from ipss_bench.results.repeated import CONFIG_FILE, is_left_by_run
from ipss_bench.results.schema import further_score_name, tables_of
from ipss_bench.util.atomic import SCRATCH_GLOB, Content, recover, transaction
from ipss_bench.util.log import note

TASKS = "tasks"  # the subfolder of finished tasks
TASK_FILE = re.compile(r"[a-z_-]+-[0-9a-f]{32}\.npz")  # a task's name, and its digest
_LOCK = ".ipss-bench.lock"
_OR_FORCE = "Choose another folder with --out, or replace them with --force."


@dataclass(frozen=True)
class Destination:
    """The folder that one run is to write its results to."""

    folder: Path
    owner: str | None  # the run's config file, as a path from the folder
    force: bool  # whether the results of another config, or of other data, may be replaced
    is_repeat: bool = False  # whether the run's config is the one that the earlier run left here

    def publish(
        self, results: ResultSet, outputs: Mapping[str, Content], inputs: Mapping[str, bytes]
    ) -> Info:
        """Put the outputs, such as the tables' CSVs and the figures, in place of the earlier run's.

        `inputs` holds config.yaml and the copies of users' code that go with it. All the files
        change together or not at all. Return the record that is now in run.json.
        """
        files = dict(outputs)
        earlier = self.check(results.info, files)
        files |= self._inputs_to_write(inputs, earlier)
        # Files of the earlier run that this one does not write, and that nobody has edited.
        leftovers = {
            name: digest
            for name, digest in earlier.get("files", {}).items()
            if name not in files and is_unchanged(self.folder, name, earlier)
        }
        with transaction(self.folder) as change:
            digests = {name: change.write(name, content) for name, content in files.items()}
            # An audit's tables and a report stay true for as long as the numbers are the same.
            outdated = [] if _has_same_numbers(results, digests, earlier) else list(leftovers)
            # A report of version 1 has no digest to show that nobody has edited it, so it stays.
            spared = [name for name in outdated if name in REPORTS and leftovers[name] is None]
            deleted = [name for name in outdated if name not in spared]
            if self.is_repeat:  # its config may still need them
                deleted = [name for name in deleted if name not in earlier.get("inputs", ())]
            kept = {name: digest for name, digest in leftovers.items() if name not in deleted}

            recorded = dict(sorted((kept | digests).items()))
            known_inputs = {*inputs, *earlier.get("inputs", ())}
            info = results.info | {
                "config_file": self.owner,
                "files": recorded,
                "inputs": [name for name in recorded if name in known_inputs],
            }
            change.write(INFO_FILE, info_bytes(info))
            for name in deleted:
                change.delete(name)

        if spared or "report.html" in deleted:
            state = "is out of date" if spared else "was out of date, and is deleted"
            note(f"The report {state}. Renew it: ipss-bench report {self.folder}")
        if earlier.get("format_version") == 1:
            _remove_version_1_tasks(self.folder / "cells")
        return info

    def check(self, info: Info, names: Iterable[str]) -> Info:
        """Raise InputError if a run with this record and these files would replace another's work.

        Return the record of the earlier run in the folder, which is empty if there was none.
        """
        earlier = read_info(self.folder) if os.path.lexists(self.folder / INFO_FILE) else {}
        if earlier and not self.force:
            self._require_same_experiment(info, earlier)
        for name in names:
            obstacle = _obstacle(self.folder, name, earlier)
            if obstacle:
                raise _not_ours(obstacle, "Move it away, or choose another folder with --out.")
            if not self.force and _is_edited(self.folder, name, earlier):
                raise _edited(self.folder / name, "Move it away, or replace it with --force.")
        return earlier

    def _inputs_to_write(self, inputs: Mapping[str, bytes], earlier: Info) -> dict[str, bytes]:
        """Return config.yaml and its copies, or none of them if a user's file is in the way of one.

        Such a file may be the only one of their code, so not even `force` replaces it.
        """
        to_write = {}
        for name, content in inputs.items():
            path = self.folder / name
            obstacle = _obstacle(self.folder, name, earlier)
            if obstacle is None and not _is_edited(self.folder, name, earlier):
                to_write[name] = content
            elif not path.is_file() or path.read_bytes() != content:
                if not self.is_repeat:
                    note(
                        f"{obstacle or path} is not as ipss-bench wrote it, so it stays, and the "
                        f"folder gets no {CONFIG_FILE} that repeats this run. To get one, move it "
                        "away and run again."
                    )
                return {}
        return to_write

    def _require_same_experiment(self, info: Info, earlier: Info) -> None:
        """Raise InputError if the earlier results are of another config, a study or other data."""
        holds = f"{self.folder} holds"
        other_config = earlier.get("config_file")
        if other_config != self.owner:
            if other_config:
                whose = os.path.normpath(self.folder / other_config)
            else:
                whose = "a config given from Python"
            raise InputError(f"{holds} the results of {whose}. {_OR_FORCE}")
        if "vary" in earlier and "vary" not in info:
            raise InputError(f"{holds} the results of a study over `vary`. {_OR_FORCE}")
        if not _is_same_data(earlier, info):
            source, _ = data_source(earlier)
            name = source or earlier["data"]["name"]
            raise InputError(f"{holds} results on other data ({name}). {_OR_FORCE}")


def check_folder(
    folder: Path, config_file: Path | None, force: bool, info: Info, command: str = "run"
) -> Destination:
    """Raise InputError if a coming run, whose record is `info`, could not write its files.

    This changes nothing on the disk.
    """
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Move it away, or choose another folder with --out.")
    owner = path_from(folder, config_file) if config_file else None
    is_repeat = config_file is not None and _is_own_config(folder, config_file)
    if is_repeat:  # the results stay those of the config that they came from
        owner = read_info(folder).get("config_file")
    destination = Destination(folder=folder, owner=owner, force=force, is_repeat=is_repeat)
    # A folder in the middle of a change cannot be judged until its lock is held.
    is_being_written = any(folder.glob(SCRATCH_GLOB))
    if not is_being_written:
        destination.check(info, _expected_files(info, command))
    return destination


@contextmanager
def claimed(
    folder: Path, config_file: Path | None, force: bool, info: Info, command: str = "run"
) -> Iterator[Destination]:
    """Check the folder as `check_folder` does, and hold it against other runs meanwhile."""
    destination = check_folder(folder, config_file, force, info, command)
    with _locked(folder):
        destination.check(info, _expected_files(info, command))  # another run may have come first
        yield destination


def refuse_own_files(folder: Path, inputs: Iterable[Path]) -> None:
    """Raise InputError if the run would read a file of the run before it, which it will delete."""
    if not (folder / INFO_FILE).is_file():
        return
    recorded = read_info(folder)["files"]
    for path in inputs:
        if path_from(folder, path) in recorded:
            raise InputError(
                f"{path} is a result that this run would delete. Give --out another folder."
            )


def add_files(folder: Path, make_files: Callable[[ResultSet], Mapping[str, Content]]) -> list[str]:
    """Add files made from the folder's results, such as a report, and return their names."""
    read_info(folder)  # refuses a folder that is not ours, before a lock is made in it
    with _locked(folder):
        results = ResultSet.read(folder)
        files = make_files(results)
        for name in files:
            obstacle = _obstacle(folder, name, results.info)
            if obstacle:
                raise _not_ours(obstacle, "Move it away.")
            if _is_edited(folder, name, results.info):
                raise _edited(folder / name, "Move it away.")
        with transaction(folder) as change:
            digests = {name: change.write(name, content) for name, content in files.items()}
            # The record is taken as it was written, so that an old folder keeps its version.
            record = json.loads((folder / INFO_FILE).read_bytes())
            record["files"] = results.info["files"] | digests
            change.write(INFO_FILE, info_bytes(record))
    return list(files)


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Wait for the folder's lock and hold it, after settling any change that was interrupted."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = FileLock(folder / _LOCK)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        note(f"Waiting for another run that is writing to {folder}.")
        lock.acquire()
    try:
        recover(folder)
        recover(folder / TASKS)
        yield
    finally:
        lock.release()


def _is_own_config(folder: Path, config_file: Path) -> bool:
    """Return whether a config was left by the run in this folder, or by the study that it is of."""
    if not is_left_by_run(config_file) or not (folder / INFO_FILE).is_file():
        return False
    home = config_file.parent
    if home.samefile(folder):
        return True
    if not (home / INFO_FILE).is_file():
        return False
    return path_from(home, folder) in [run["folder"] for run in runs_of(read_info(home))]


def _obstacle(folder: Path, name: str, info: Info) -> Path | None:
    """Return anything that we did not write, and that writing the named file would replace."""
    for parent in PurePosixPath(name).parents:
        if (folder / parent).is_file():  # where a subfolder is needed
            return folder / parent
    path = folder / name
    is_ours = name in info.get("files", ()) and path.is_file()
    return path if os.path.lexists(path) and not is_ours else None


def _is_edited(folder: Path, name: str, info: Info) -> bool:
    """Return whether the named file is there, but is not as we wrote it."""
    return (folder / name).is_file() and not is_unchanged(folder, name, info)


def _not_ours(path: Path, remedy: str) -> InputError:
    return InputError(
        f"{path} would be replaced, and ipss-bench has no record of writing it. {remedy}"
    )


def _edited(path: Path, remedy: str) -> InputError:
    return InputError(f"{path} has changed since ipss-bench wrote it. {remedy}")


def _has_same_numbers(results: ResultSet, digests: Mapping[str, str | None], earlier: Info) -> bool:
    """Return whether the earlier run was the same experiment, and none of its tables differs."""
    if earlier.get("identity") != results.info["identity"]:
        return False
    before = earlier.get("files", {})
    tables = [f"{name}.csv" for name in results.tables if name != "timings"]
    return all(before[name] == digests[name] for name in tables if name in before)


def _expected_files(info: Info, command: str) -> Iterator[str]:
    """Yield the files that a run is sure to write, so that it can be refused before any work.

    `publish` checks any others, and no finished task is lost if it refuses.
    """
    traits = traits_of(info)
    if command == "audit":
        traits.add("audit")
    tables = tables_of(traits)
    yield from (f"{name}.csv" for name in tables)
    if "study" in traits:
        return
    yield f"{TASKS}/a task"  # any name will do, to find a file in the subfolder's way

    figures = [name for name, schema in tables.items() if schema.has_figure]
    scores = configured(info, "ranking", "score")
    if "ranking" in tables and scores:
        figures += [further_score_name(score) for score in scores[1:]]
    for name in figures:
        yield from (f"{name}.png", f"{name}.pdf")

    for export in info["config"].get("save", ()):
        if export == "folds":
            yield from ("folds/1-train.csv", "folds/1-test.csv")
        else:
            yield f"{export.replace('_', '-')}.csv"


def _is_same_data(earlier: Info, info: Info) -> bool:
    """Return whether two records are of the same ratings, or of one file, which may be edited."""
    if "vary" in earlier:
        return True  # each of a study's runs has a folder of its own
    digest = earlier["data"].get("digest")
    if digest == info["data"].get("digest") or digest in info["data"].get("digests", ()):
        return True
    if is_from_memory(info):  # such ratings are known only by their digest
        return False
    return data_source(earlier) == data_source(info)


def path_from(folder: Path, file: Path) -> str:
    """Return the file's path from the folder, which stays true if the two are moved together."""
    try:
        return Path(os.path.relpath(file.resolve(), folder.resolve())).as_posix()
    except ValueError:  # it is on another drive
        return file.resolve().as_posix()


def _remove_version_1_tasks(cells: Path) -> None:
    """Delete the tasks that version 1 saved in `cells`, and that folder if it is then empty."""
    with suppress(OSError):  # it is absent, or holds files of the user's own
        recover(cells)
        for path in list(cells.iterdir()):
            is_our_lock = path.name == "lock" and path.stat().st_size == 0
            if is_our_lock or TASK_FILE.fullmatch(path.name):
                path.unlink()
        cells.rmdir()
