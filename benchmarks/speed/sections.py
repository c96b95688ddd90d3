"""The benchmark's sections, each of which can be run alone.

A section's docstring is shown by --help, and above its table in speed.md.
"""

import csv
from collections.abc import Callable
from math import sqrt
from pathlib import Path
from statistics import fmean
from tempfile import mkdtemp
from typing import Any

import yaml

from benchmarks.datasets import ROOT, SKEWED, SKEWED_CLICKS
from benchmarks.speed import feature_jobs
from benchmarks.speed import workload as job
from benchmarks.speed.bench import Bench
from benchmarks.speed.workload import HAND_DRIVEN, LENSKIT, OURS, SIMILARIPY, SURPRISE, WITH_NUMPY

_ADAPTERS = {
    WITH_NUMPY: "similaripy_knn.Similaripy",
    HAND_DRIVEN: "lenskit_knn.HandDrivenLensKit",
    LENSKIT: "lenskit_knn.LensKit",
    SURPRISE: "surprise_knn.Surprise",
}
# Surprise scores one pair at a time in Python, and would need many minutes to rank every movie.
_SURPRISE_USERS = {"ml-100k": 64, "ml-1m": 32}
_LENSKIT_RANKED_USERS = {"ml-100k": 1000, "ml-1m": 1000, "synthetic-10m": 400, "synthetic-25m": 200}
_CLICKS = "gowalla", "citeulike-a"
_SMALL_SETS = "ml-100k", "jester-1", "ml-1m", "movietweetings", "douban", *_CLICKS
_LARGE_SETS = "synthetic-10m", "synthetic-25m"


def _shipped(name: str, checkout: Path = ROOT) -> str:
    """Return the path of one of the project's own configs."""
    return str(checkout / "configs" / f"{name}.yaml")


def _ipss_config(bench: Bench, dataset: str, top_n: bool = True) -> str:
    """Write the config of IPSS on one holdout, with or without lists, and return its path."""
    settings = {"split": job.HOLDOUT, "measures": ["ipss"], "k": job.KS}
    ranking = {"users": job.MOST_RANKED_USERS} if top_n else None
    return bench.config(dataset, "ipss" if top_n else "errors", ranking=ranking, **settings)


def startup(bench: Bench) -> None:
    """Time `--help`, and the first run after installing against the next."""
    for dataset in bench.among("ml-100k"):
        bench.source(dataset)
        bench.command(dataset, "--help", "--help")
        config = _shipped("movielens")
        bench.warm_up(config)  # so that only the caches below are missing
        caches = {name: mkdtemp(dir=bench.scratch) for name in ("NUMBA_CACHE_DIR", "MPLCONFIGDIR")}
        bench.run(dataset, "first run", config, environment=caches, once=True)
        bench.run(dataset, "next run", config, environment=caches)


def _paper_config(bench: Bench, dataset: str, checkout: Path = ROOT) -> str:
    """Return the path of the config of the paper's job, as the release in a checkout reads it."""
    if dataset == "ml-100k":
        return _shipped("movielens", checkout)
    return bench.config(dataset, "paper")


def paper(bench: Bench) -> None:
    """Time the paper's job against the fastest peer alone."""
    for dataset in bench.among("ml-100k", "ml-1m", "jester-3"):
        bench.source(dataset)
        for release, checkout in bench.checkouts.items():
            words = bench.run_words(_paper_config(bench, dataset, checkout))
            bench.one_release(release, dataset, "whole job", words, warm_up=words)
        bench.call(dataset, WITH_NUMPY, "peers.whole_job", adapter=_ADAPTERS[WITH_NUMPY])


def many_users(bench: Bench) -> None:
    """Time user-based IPSS and cosine without lists, where every user neighbours every other."""
    for dataset in bench.among("jester-1"):
        for measure in "cosine", "ipss":
            settings = {"measures": [measure], "predictor": {"user_based": True}, "ranking": None}
            config = bench.config(dataset, measure, **settings)
            bench.untimed(*bench.run_words(config), "--set=split.fraction=0.98")  # a short warm-up
            bench.run(dataset, measure, config, once=True)


def skewed(bench: Bench) -> None:
    """Time a run of JMSD with lists, on one holdout of 1.9 million skewed ratings."""
    for dataset in bench.among(SKEWED):
        words = bench.run_words(bench.config(dataset, "jmsd", measures=["jmsd"]))
        warm_up = [*words, "--set=ranking.users=100"]
        bench.each_release(dataset, "run", words, warm_up=warm_up, once=True)


def default(bench: Bench) -> None:
    """Time the saved default's lists on skewed clicks, against plain RP3β's fit and lists."""
    for dataset in bench.among(SKEWED_CLICKS):
        source = bench.source(dataset)
        for ordered in False, True:
            bench.call(dataset, OURS, "lists.saved_default", source=source, ordered=ordered)


def default_predict(bench: Bench) -> None:
    """Time `predict` with no model named, on a holdout's test pairs. The note has its RMSE."""
    for dataset in bench.among("ml-1m"):
        bench.call(dataset, OURS, "predicting.write_holdout")
        output = bench.scratch / job.PREDICTIONS
        for release, environment in bench.releases.items():
            warm_up = "predict", job.FEW_RATINGS, "--pairs", job.FEW_RATINGS
            bench.untimed(*warm_up, environment=environment)
            words = "predict", job.TRAINING_RATINGS, "--pairs", job.TEST_RATINGS
            finished = bench.untimed(*words, environment=environment, output=output)
            note = "" if finished.failure else f"RMSE {_rmse(bench.scratch):.5f}"
            bench.record(dataset, release, "predict", finished, seconds=finished.seconds, note=note)


def _rmse(folder: Path) -> float:
    """Return the error of the predictions in a folder, reading one row at a time."""
    with (
        (folder / job.TEST_RATINGS).open() as test,
        (folder / job.PREDICTIONS).open() as predictions,
    ):
        rows = zip(csv.DictReader(test), csv.DictReader(predictions), strict=True)
        misses = (float(true["rating"]) - float(made["prediction"]) for true, made in rows)
        return sqrt(fmean(miss**2 for miss in misses))


def whole(bench: Bench) -> None:
    """Time the paper's job against every peer. A stage's time is for one of its eight measures."""
    for dataset in bench.among("ml-100k", "ml-1m", "jester-3"):
        config = _paper_config(bench, dataset)
        bench.warm_up(config)
        bench.run(dataset, "whole job", config)
        bench.call(dataset, OURS, "engine.stages", source=bench.source(dataset))
        for peer, adapter in _ADAPTERS.items():
            most_users = _SURPRISE_USERS.get(dataset) if peer == SURPRISE else None
            bench.call(dataset, peer, "peers.whole_job", adapter=adapter, most_users=most_users)


def users(bench: Bench) -> None:
    """Time the paper's job with neighbours among users."""
    for dataset in bench.among("ml-100k"):
        config = bench.config(dataset, "users", predictor={"user_based": True})
        bench.warm_up(config)
        bench.run(dataset, "whole job", config)
        bench.call(dataset, HAND_DRIVEN, "peers.whole_job", adapter="lenskit_knn.HandDrivenUserKnn")


def sparse(bench: Bench) -> None:
    """Time a fit of cosine with k = 100 on clicks, and 20 items for every user."""
    for dataset in bench.among(*_CLICKS, "movietweetings", "douban"):
        same: dict[str, Any] = {"task": "fit and lists", "k": job.SPARSE_K}
        bench.call(dataset, OURS, "lists.ours", warm_up=True, name="cosine", **same)
        bench.call(dataset, SIMILARIPY, "lists.peer", job="similaripy_knn", **same)
        bench.call(dataset, job.IMPLICIT, "lists.peer", job="implicit_knn", **same)


def serving(bench: Bench) -> None:
    """Time a fitted model's list for one user, and its predictions."""
    for dataset in bench.among(*_CLICKS):
        bench.call(dataset, OURS, "lists.our_one_user")
        bench.call(dataset, job.IMPLICIT, "lists.implicit_one_user")
    for dataset in bench.among("ml-100k", "ml-1m"):
        bench.call(dataset, OURS, "api.serving")
        bench.call(dataset, HAND_DRIVEN, "peers.serving", adapter=_ADAPTERS[HAND_DRIVEN])


def imports(bench: Bench) -> None:
    """Measure the memory of a process before it is given data."""
    for dataset in bench.among("gowalla"):
        bench.call(dataset, OURS, "lists.imports", warm_up=True, ours=True)
        bench.call(dataset, job.BARE_LIBRARIES, "lists.imports", ours=False)


def study(bench: Bench) -> None:
    """Time five measures at five values of k on clicks, as whole commands."""
    for dataset in bench.among(*_CLICKS):
        ranking = {"k": list(job.STUDY_KS), "n": job.SPARSE_N}
        config = bench.config(dataset, "study", measures=list(job.STUDY_MEASURES), ranking=ranking)
        bench.warm_up(config)
        bench.run(dataset, "study", config)
        files = f"{dataset}-train.npz", f"{dataset}-test.npz"
        bench.command(
            dataset,
            "study",
            *files,
            contestant=SIMILARIPY,
            module="benchmarks.peers.similaripy_study",
        )


def growth(bench: Bench) -> None:
    """Time IPSS lists for everyone, as users and items grow tenfold."""
    bench.call("synthetic", OURS, "lists.growth")


def models(bench: Bench) -> None:
    """Time a fit of each learned model, and 20 items for every user."""
    for dataset in bench.among("ml-1m"):
        bench.call(dataset, OURS, "lists.ours", task="EASE", name="ease", l2=500)
        bench.call(dataset, job.IRSPACK, "lists.peer", task="EASE", job="irspack_ease", l2=500)
    for dataset in bench.among("ml-1m", "gowalla"):
        same: dict[str, Any] = {"task": "ALS", "factors": 64, "iterations": 15}
        bench.call(dataset, OURS, "lists.ours", name="als", **same)
        bench.call(dataset, job.IMPLICIT, "lists.peer", job="implicit_als", **same)


def similarity(bench: Bench) -> None:
    """Time the similarity stage alone, with the same measure on each side."""
    for dataset in bench.among("ml-100k", "ml-1m", "jester-3"):
        bench.call(dataset, OURS, "engine.similarities", source=bench.source(dataset))
        bench.call(dataset, SIMILARIPY, "peers.similaripy_similarity")
        bench.call(dataset, LENSKIT, "peers.lenskit_similarity")


def forms(bench: Bench) -> None:
    """Time one measure in each form that a user can write, from loaded ratings to errors."""
    for dataset in bench.among("ml-100k", "ml-1m", "jester-3"):
        bench.call(dataset, OURS, "engine.forms", source=bench.source(dataset))


def reading(bench: Bench) -> None:
    """Time the reading of a CSV. This needs no peer, so it runs with any version of pandas."""
    for dataset in bench.among("ml-1m"):
        bench.call(dataset, OURS, "reading.with_ipss_bench")
        bench.call(dataset, "pandas", "reading.with_pandas")


def studies(bench: Bench) -> None:
    """Time a run on one core and with every export, the audit, cold start and tuning."""
    for dataset in bench.among("ml-100k"):
        config = _shipped("movielens")
        bench.warm_up(config)
        bench.run(dataset, "run", config)
        bench.run(dataset, "run on one core", config, "--jobs", "1")
        bench.run(
            dataset,
            "run with every export",
            config,
            "--set",
            "save=[folds, predictions, lists, per_user]",
            once=True,
        )
        bench.command(dataset, "audit", "audit", config, "--out", "audit", "--fresh", once=True)
        bench.run(dataset, "cold start", _shipped("cold-start"))
        bench.run(dataset, "tuning", _shipped("best"), once=True)


def scale(bench: Bench) -> None:
    """Time IPSS on one holdout of up to 25 million ratings, against LensKit's fit and top-N."""
    bench.warm_up(_ipss_config(bench, "ml-100k"))
    for dataset in bench.among("ml-100k", "ml-1m", *_LARGE_SETS):
        bench.run(dataset, "run", _ipss_config(bench, dataset))
        bench.run(dataset, "run without top-N", _ipss_config(bench, dataset, top_n=False))
        sampled = _LENSKIT_RANKED_USERS[dataset]
        bench.call(
            dataset,
            HAND_DRIVEN,
            "peers.fit_and_rank",
            adapter=_ADAPTERS[HAND_DRIVEN],
            most_users=sampled,
        )


def commands(bench: Bench) -> None:
    """Time each command and API call on each data set. `scale` times `run` on the largest."""
    for dataset in bench.among(*_SMALL_SETS, _LARGE_SETS[-1]):
        measure = "cosine" if dataset in _CLICKS else "ipss"
        # The first data set of each kind leaves the compiled code on disk for the rest.
        is_first = dataset == _SMALL_SETS[0]
        is_first_of_clicks = dataset == _CLICKS[0]
        for task, words in _command_lines(bench, dataset, measure).items():
            needs_code_for_clicks = is_first_of_clicks and "choosing" not in task
            if is_first or needs_code_for_clicks:
                bench.untimed(*words)
            bench.command(dataset, task, *words, once=True)
        bench.call(dataset, OURS, "api.calls", source=bench.source(dataset), measure=measure)


def _command_lines(bench: Bench, dataset: str, measure: str) -> dict[str, list[str]]:
    """Return the arguments of each command that suits a data set, in the order to run them."""
    source = bench.source(dataset)
    pairs = bench.scratch / f"{dataset}-pairs.csv"
    user, item = pairs.read_text().splitlines()[1].split(",")
    questions = {
        "recommend": ["recommend", source, "--user", user],
        "similar": ["similar", source, "--item", item],
    }
    if dataset not in _CLICKS:
        questions["predict"] = ["predict", source, "--pairs", str(pairs)]

    lines = {"describe": ["describe", source]}
    for name, words in questions.items():
        lines[name] = [*words, "--measure", measure]
    if dataset not in _SMALL_SETS:
        return lines

    config = bench.config(dataset, "one", split=job.HOLDOUT, measures=measure)
    folder = bench.results_of(config)
    lines["run, user-based"] = [*bench.run_words(config), "--set", "predictor.user_based=true"]
    lines["run"] = bench.run_words(config)
    lines["plot"] = ["plot", folder]
    lines["report"] = ["report", folder]
    lines["check"] = ["check", folder, folder]
    for name in "recommend", "predict":
        if name in questions:
            lines[f"{name}, choosing the model"] = questions[name]
    return lines


def features(bench: Bench) -> None:
    """Time the other features on clicks with random times, as commands and as Python calls."""
    datasets = bench.among("ml-100k", "ml-1m")
    for dataset in datasets:
        bench.call(dataset, OURS, "features.write_files")
        for task, words in _feature_lines(bench).items():
            if dataset == datasets[0]:  # which leaves the compiled code on disk for the other
                bench.untimed(*words)
            bench.command(dataset, f"{task}, as a command", *words, once=True)
        bench.call(dataset, OURS, "features.calls")


def _feature_lines(bench: Bench) -> dict[str, list[str]]:
    """Return the arguments of each feature's command, in the order to run them."""
    clicks = feature_jobs.CLICKS
    lines = {}
    for task, (path, keys) in feature_jobs.READINGS.items():
        lines[task] = ["describe", path, *_set_options(keys)]
    for task, (name, settings) in feature_jobs.LISTS.items():
        lines[task] = ["recommend", clicks, "--all", "--model", name, *_set_options(settings)]
    configs = {}
    for number, (task, config) in enumerate(feature_jobs.RUNS.items()):
        configs[task] = bench.scratch / f"feature-{number}.yaml"
        configs[task].write_text(yaml.safe_dump(config))
        lines[task] = [*bench.run_words(str(configs[task])), "--force"]

    saved = feature_jobs.SAVED_MODEL
    user = "--user", feature_jobs.USER
    item = "--item", feature_jobs.ITEM
    other = "--other", feature_jobs.OTHER_ITEM
    model = "--model", feature_jobs.SAVED_MODEL_NAME
    some_items = "--items", feature_jobs.SOME_ITEMS
    return lines | {
        feature_jobs.REPORT: ["report", bench.results_of(str(configs[feature_jobs.STUDY]))],
        feature_jobs.SAVE: ["fit", clicks, *model, "--out", saved],
        feature_jobs.ONE_LIST: ["recommend", saved, *user],
        feature_jobs.ALL_LISTS: ["recommend", saved, "--all"],
        feature_jobs.FILTERED_LISTS: ["recommend", saved, "--all", *some_items],
        feature_jobs.NEW_LISTS: ["recommend", saved, "--ratings", feature_jobs.NEW_USERS],
        feature_jobs.EXPLAIN_SCORE: ["explain", saved, *user, *item],
        feature_jobs.EXPLAIN_SIMILARITY: ["explain", clicks, *item, *other, "--measure", "cosine"],
    }


def _set_options(keys: dict[str, Any]) -> list[str]:
    """Return the options that give these keys to a command."""
    return [f"--set={key}={value}" for key, value in keys.items()]


# The name `headlines` stands for these sections, which together take a few minutes.
HEADLINES = [
    "paper",
    "many_users",
    "skewed",
    "default",
    "default_predict",
    "sparse",
]
SECTIONS: dict[str, Callable[[Bench], None]] = {
    section.__name__: section
    for section in (
        startup,
        paper,
        many_users,
        skewed,
        default,
        default_predict,
        whole,
        users,
        sparse,
        imports,
        study,
        serving,
        growth,
        models,
        similarity,
        forms,
        reading,
        studies,
        scale,
        commands,
        features,
    )
}
