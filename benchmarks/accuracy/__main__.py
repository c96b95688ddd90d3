"""`python -m benchmarks.accuracy`: tunes the peers, unless their answers are saved, and then ours."""

import sys
from argparse import ArgumentParser
from pathlib import Path

import pandas as pd

from benchmarks.accuracy.contests import DATASETS, Contest
from benchmarks.accuracy.our_half import comparisons
from benchmarks.accuracy.peers_half import aim_of, peer_tally
from benchmarks.accuracy.rivals import RIVALS
from benchmarks.datasets import RESULTS, available
from benchmarks.markdown import table
from ipss_bench.errors import BenchError
from ipss_bench.evaluation.tune_settings import Tune
from ipss_bench.util.atomic import write_files
from ipss_bench.util.threads import available_cores


def main() -> None:
    parser = ArgumentParser("python -m benchmarks.accuracy", description=__doc__)
    parser.add_argument("--peers-only", action="store_true", help="save the peers' answers, and stop")
    parser.add_argument("--aim", nargs="+", choices=list(DATASETS), default=list(DATASETS))
    parser.add_argument("--data", nargs="+", metavar="NAME", help="these data sets instead of the usual ones")
    parser.add_argument("--budget", type=int, default=Tune().budget, help="candidates for each contestant")
    parser.add_argument("--jobs", type=int, default=available_cores())
    parser.add_argument("--out", type=Path, default=RESULTS, metavar="DIR")
    arguments = parser.parse_args()

    rows: list[dict] = []
    for aim in arguments.aim:
        for dataset in available(arguments.data or DATASETS[aim]):
            contest, saved = Contest(dataset, aim, arguments.budget), arguments.out / "peer-answers"
            peers = {rival.name: peer_tally(contest, rival, saved, arguments.jobs) for rival in RIVALS[aim]}
            for name, result in peers.items():
                print(
                    f"{dataset}, {name}: test {aim} {aim_of(result, contest.tune):.4f} with {result.settings}",
                    flush=True,
                )
            if not arguments.peers_only:
                rows += comparisons(contest, peers, arguments.jobs)
    if rows:
        results = pd.DataFrame(rows)
        page = _page(results, arguments.budget)
        write_files(
            arguments.out,
            {"accuracy.csv": results.to_csv(index=False).encode(), "accuracy.md": page.encode()},
        )
        print(f"\n{page}")


def _page(results: pd.DataFrame, budget: int) -> str:
    header = [
        "data set",
        "metric",
        "measure",
        "peer",
        "ours",
        "theirs",
        "difference [95% interval]",
        "verdict",
    ]
    lines, chosen = [], {}
    for row in results.itertuples():
        interval = f"{row.difference:+.4f} [{row.ci_low:+.4f}, {row.ci_high:+.4f}]"
        values = f"{row.ours:.4f}", f"{row.theirs:.4f}"
        lines.append([row.dataset, row.metric, f"`{row.measure}`", row.peer, *values, interval, row.verdict])
        for who, settings in (f"`{row.measure}`", row.our_settings), (row.peer, row.their_settings):
            chosen[row.dataset, row.origin, row.metric, who] = f"`{settings}`"
    settings_table = table(
        ["data set", "origin", "metric", "contestant", "chosen"], [[*k, v] for k, v in chosen.items()]
    )
    head = f"# Tuned accuracy\n\nFrom `python -m benchmarks.accuracy`, with {budget} candidates each.\n"
    return f"{head}\n{table(header, lines)}\n{settings_table}"


if __name__ == "__main__":
    try:
        main()
    except BenchError as error:
        sys.exit(str(error))
