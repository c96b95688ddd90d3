"""Reruns the recorded experiments, and fails if a number or a verdict has changed."""

from argparse import ArgumentParser
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from ipss_bench import BenchError
from ipss_bench.results.folder_differences import TOLERANCE, differences
from ipss_bench.util.atomic import write_files
from scripts.experiments import EXPERIMENTS, RECORD, in_checkout

_MOST_SHOWN = 20


def reproduce(names: Sequence[str]) -> None:
    """Rerun the named experiments, and raise BenchError if any differs from its record."""
    changed = []
    for name in names:
        experiment = EXPERIMENTS[name]
        with TemporaryDirectory() as folder:
            write_files(Path(folder), experiment.compute().csv_files())
            lines, row_count = differences(Path(folder), RECORD / name, experiment.tolerance)
        if not lines:
            agreement = f"{row_count:,} rows agree with the record to {TOLERANCE:g}"
            if experiment.varies_by_processor:
                agreement += f", or within a few hits for {experiment.varies_by_processor}"
            print(f"{name}: {agreement}.", flush=True)
            continue
        changed.append(name)
        print(f"{name}: differences from the record: {len(lines):,}")
        verdicts_first = sorted(lines, key=lambda line: "verdict is" not in line)
        for line in verdicts_first[:_MOST_SHOWN]:
            print(f"  {line}")
    if changed:
        raise BenchError(
            f"not as recorded: {', '.join(changed)}. If that is intended, run `make record`."
        )


def main() -> None:
    """Reproduce the experiments that the command line names, or else all but the audits."""
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--audits", action="store_true", help="the audits too, which take minutes")
    parser.add_argument(
        "--only",
        nargs="+",
        choices=EXPERIMENTS,
        metavar="NAME",
        help=f"of {', '.join(EXPERIMENTS)}",
    )
    arguments = parser.parse_args()
    if arguments.only:
        reproduce(arguments.only)
    elif arguments.audits:
        reproduce(list(EXPERIMENTS))
    else:
        reproduce([name for name, experiment in EXPERIMENTS.items() if not experiment.is_audit])


if __name__ == "__main__":
    in_checkout(main)
