"""The commands that set up and run experiments."""

from pathlib import Path
from typing import Annotated

import typer

commands = typer.Typer()

ConfigArgument = Annotated[Path, typer.Argument(metavar="CONFIG", help="A YAML config; `init` writes one.")]
Out = Annotated[
    Path | None, typer.Option(metavar="DIR", help="The result folder. Default: results/<config's stem>.")
]
Set = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Changes a config key, such as predictor.round=1."),
]
Jobs = Annotated[int | None, typer.Option(min=1, max=1024, metavar="N", help="Threads. Default: one a core.")]
Force = Annotated[bool, typer.Option("--force", help="Replace another config's results in the folder.")]
Fresh = Annotated[bool, typer.Option("--fresh", help="Recompute cells that are already finished.")]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Compute on this Dask cluster.")]


@commands.command()
def run(
    config: ConfigArgument,
    out: Out = None,
    assignments: Set = None,
    jobs: Jobs = None,
    force: Force = False,
    fresh: Fresh = False,
    scheduler: Scheduler = None,
) -> None:
    """Run an experiment, and write its tables and figures."""
    from ipss_bench.experiment.runner import run as run_experiment
    from ipss_bench.messages import note
    from ipss_bench.report.terminal import print_summary
    from ipss_bench.validation import parse_overrides

    out = out or Path("results", config.stem)
    overrides = parse_overrides(assignments or [])
    print_summary(
        run_experiment(
            config, out, overrides=overrides, jobs=jobs, force=force, fresh=fresh, scheduler=scheduler
        )
    )
    note(f"Results are in {out}")


@commands.command()
def init(
    template: Annotated[
        str, typer.Argument(help="experiment (your own measure), movielens, jester, demo, best, ...")
    ] = "experiment",
) -> None:
    """Write a commented config and a sample measure here. Nothing is overwritten."""
    from ipss_bench.messages import note
    from ipss_bench.templates import write_template

    written = write_template(template, Path())
    for path, is_new in written.items():
        note(f"Wrote {path}" if is_new else f"Kept {path}, which was already here")
    note(f"Next: ipss-bench run {next(iter(written))}")


@commands.command()
def measures(
    markdown: Annotated[bool, typer.Option("--markdown", help="Print the manual's table.")] = False,
) -> None:
    """List the built-in measures: name, formula, parameters and source."""
    from ipss_bench.similarity.listing import as_markdown, as_text

    typer.echo(((as_markdown() if markdown else as_text()) + "\n").encode(), nl=False)
