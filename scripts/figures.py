"""Runs the paper's two experiments and leaves its four figures in results/figures."""

from pathlib import Path

from ipss_bench import BenchError, Results, load, run
from ipss_bench.config.plan import make_plan
from ipss_bench.report.figures import figure_files, make_figure
from ipss_bench.report.terminal import print_summary
from ipss_bench.util.atomic import write_files
from ipss_bench.util.log import note
from scripts.experiments import EXPERIMENTS, FIGURES, RECORD, in_checkout


def paper_figures(name: str, results: Results) -> dict[str, bytes]:
    files: dict[str, bytes] = {}
    for figure, kind in FIGURES[name].items():
        files |= figure_files(figure, make_figure(results, kind, baselines=False))
    return files


def main() -> None:
    folder, last_lines = Path("results", "figures"), []
    for name, figures in FIGURES.items():
        config, pair = EXPERIMENTS[name].config, " and ".join(figures)
        dataset = make_plan(config).source_name
        try:
            load(dataset)
        except BenchError as error:
            note(str(error))
            results = Results.read(RECORD / name)
            origin = f"NOT recomputed: {dataset} could not be had, so they are drawn from {RECORD / name}"
        else:
            results = run(config, Path("results", name))
            print_summary(results)
            origin = f"computed from {dataset}; the tables are in {results.folder}"
        write_files(folder, paper_figures(name, results))
        last_lines.append(f"{pair}: {origin}.")
    print(f"\nThe figures are in {folder}.", *last_lines, sep="\n")


if __name__ == "__main__":
    in_checkout(main)
