"""Rewrites results/recorded from the ratings, and the documents' tables from that."""

import json
from argparse import ArgumentParser
from collections.abc import Sequence

from ipss_bench import Results
from ipss_bench.report.figures import figure_files, make_figure
from ipss_bench.results.record import INFO_FILE
from ipss_bench.util.atomic import write_files
from scripts.documents import DOCUMENTS, refreshed
from scripts.experiments import EXPERIMENTS, FIGURES, RECORD, in_checkout
from scripts.figures import paper_figures

_SHOWN_IN_DOCS = {"cold-start": "cold-start", "movielens-audit": "audit", "jester-audit": "audit"}


def record(names: Sequence[str]) -> None:
    """Nothing is replaced until every experiment has finished."""
    finished = {}
    for name in names:
        print(f"Running {name}", flush=True)
        finished[name] = EXPERIMENTS[name].compute()
    for name, results in finished.items():
        _write(name, results)


def _write(name: str, results: Results) -> None:
    # The identity covers our source code, so it would change the record when no result has changed.
    info = {key: value for key, value in results.info.items() if key != "identity"}
    files = results.csv_files() | {INFO_FILE: (json.dumps(info, indent=2) + "\n").encode()}
    write_files(RECORD / name, files)
    for outdated in [path for path in (RECORD / name).iterdir() if path.name not in files]:
        outdated.unlink()
    recorded = Results.read(RECORD / name)
    if name in FIGURES:
        write_files(RECORD, _pictures(paper_figures(name, recorded)))
    if name in _SHOWN_IN_DOCS:
        kind = _SHOWN_IN_DOCS[name]
        write_files(RECORD / name, _pictures(figure_files(kind, make_figure(recorded, kind))))


def _pictures(files: dict[str, bytes]) -> dict[str, bytes]:
    return {name: data for name, data in files.items() if name.endswith(".png")}


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument(
        "--only",
        nargs="*",
        choices=EXPERIMENTS,
        default=list(EXPERIMENTS),
        metavar="NAME",
        help=f"rerun only these, of {', '.join(EXPERIMENTS)}; with none, only renew the documents",
    )
    record(parser.parse_args().only)
    for path in DOCUMENTS:
        write_files(path.parent, {path.name: refreshed(path).encode()})
    print(f"{RECORD} and the tables of {', '.join(map(str, DOCUMENTS))} are up to date.")


if __name__ == "__main__":
    in_checkout(main)
