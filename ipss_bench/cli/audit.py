"""The command that audits an experiment."""

from pathlib import Path

import typer

from ipss_bench.cli.experiments import ConfigArgument, Force, Fresh, Jobs, Out, Scheduler, Set

commands = typer.Typer()


@commands.command()
def audit(
    config: ConfigArgument,
    out: Out = None,
    assignments: Set = None,
    jobs: Jobs = None,
    force: Force = False,
    fresh: Fresh = False,
    scheduler: Scheduler = None,
) -> None:
    """Run an experiment, then rerun it over the choices that papers leave unsaid."""
    from ipss_bench.experiment.audit import run_audit
    from ipss_bench.experiment.workshop import Workshop
    from ipss_bench.messages import note
    from ipss_bench.report.terminal import print_summary
    from ipss_bench.validation import parse_overrides

    out = out or Path("results", config.stem)
    overrides = parse_overrides(assignments or [])
    print_summary(run_audit(config, out, overrides, Workshop(None, jobs, fresh, scheduler), force))
    note(f"Results are in {out}")
