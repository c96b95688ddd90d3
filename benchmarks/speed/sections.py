"""The benchmark's sections, each of which can be run alone."""

from collections.abc import Callable
from pathlib import Path
from tempfile import mkdtemp

from benchmarks.datasets import ROOT
from benchmarks.speed.bench import Bench
from benchmarks.speed.workload import (
    HAND_DRIVEN,
    HOLDOUT,
    KS,
    LENSKIT,
    MOST_RANKED_USERS,
    OURS,
    SIMILARIPY,
    SURPRISE,
)

_ADAPTERS = {
    LENSKIT: "lenskit_knn.LensKit",
    HAND_DRIVEN: "lenskit_knn.HandDrivenLensKit",
    SIMILARIPY: "similaripy_knn.Similaripy",
    SURPRISE: "surprise_knn.Surprise",
}
# Surprise scores one pair at a time in Python, and would need many minutes to rank every movie.
_SURPRISE_USERS = {"ml-100k": 64, "ml-1m": 32}
_LENSKIT_RANKED_USERS = {"ml-100k": 1000, "ml-1m": 1000, "synthetic-10m": 400, "synthetic-25m": 200}
_SMALL_SETS = "ml-100k", "ml-latest-small", "jester-1", "movietweetings", "ml-1m"
_LARGE_SETS = "synthetic-10m", "synthetic-25m"


def _shipped(name: str) -> str:
    return str(ROOT / "configs" / f"{name}.yaml")


def _ipss_config(bench: Bench, dataset: str, top_n: bool = True) -> str:
    settings = {"split": HOLDOUT, "measures": ["ipss"], "k": KS}
    ranking = {"users": MOST_RANKED_USERS} if top_n else None
    return bench.config(dataset, "ipss" if top_n else "errors", ranking=ranking, **settings)


def _warm_up(bench: Bench, config: str) -> None:
    bench.warm_up("run", config, "--out", bench.results_of(config), "--fresh")


def startup(bench: Bench) -> None:
    """`--help`, and the first run after installing against the next."""
    for dataset in bench.among("ml-100k"):
        bench.source(dataset)
        bench.command(dataset, "--help", "--help")
        caches = {name: mkdtemp(dir=bench.scratch) for name in ("NUMBA_CACHE_DIR", "MPLCONFIGDIR")}
        bench.run(dataset, "first run", _shipped("movielens"), environment=caches, once=True)
        bench.run(dataset, "next run", _shipped("movielens"), environment=caches)


def whole(bench: Bench) -> None:
    """Eight measures, ten values of k and top-50, against every peer. A stage's time is for one measure."""
    for dataset in bench.among("ml-100k", "ml-1m", "jester-3"):
        config = _shipped("movielens") if dataset == "ml-100k" else bench.config(dataset, "paper")
        _warm_up(bench, config)
        bench.run(dataset, "whole job", config)
        bench.call(dataset, OURS, "engine.stages", source=bench.source(dataset))
        for peer, adapter in _ADAPTERS.items():
            most_users = _SURPRISE_USERS.get(dataset) if peer == SURPRISE else None
            bench.call(dataset, peer, "peers.whole_job", adapter=adapter, most_users=most_users)


def similarity(bench: Bench) -> None:
    """The similarity stage alone, measure against the same measure."""
    for dataset in bench.among("ml-100k", "ml-1m", "jester-3"):
        bench.call(dataset, OURS, "engine.similarities", source=bench.source(dataset))
        bench.call(dataset, SIMILARIPY, "peers.similaripy_similarity")
        bench.call(dataset, LENSKIT, "peers.lenskit_similarity")


def cores(bench: Bench) -> None:
    """One core against two."""
    for dataset in bench.among("ml-1m"):
        config = bench.config(dataset, "paper")
        _warm_up(bench, config)
        bench.run(dataset, "one core", config, "--jobs", "1")
        bench.run(dataset, "two cores", config, "--jobs", "2")


def plugin(bench: Bench) -> None:
    """IPSS from a user's file against the built-in one."""
    copy = Path(__file__).with_name("ipss_copy.py")
    for dataset in bench.among("ml-100k", "ml-1m"):
        for task, measure in ("built-in", "ipss"), ("copy", f"{copy}:ipss_copy"):
            config = bench.config(dataset, task, measures=[measure])
            _warm_up(bench, config)
            bench.run(dataset, task, config)


def reading(bench: Bench) -> None:
    """Reading a CSV. It needs no peer, so it also runs beside a pandas that is too new for LensKit."""
    for dataset in bench.among("ml-1m"):
        bench.call(dataset, OURS, "reading.with_ipss_bench")
        bench.call(dataset, "pandas", "reading.with_pandas")


def serving(bench: Bench) -> None:
    """Asking a fitted model."""
    for dataset in bench.among("ml-100k", "ml-1m"):
        bench.call(dataset, OURS, "api.serving")
        for peer in LENSKIT, HAND_DRIVEN:
            bench.call(dataset, peer, "peers.serving", adapter=_ADAPTERS[peer])


def studies(bench: Bench) -> None:
    """Significance, the audit, cold start and tuning."""
    for dataset in bench.among("ml-100k"):
        _warm_up(bench, _shipped("movielens"))
        bench.run(dataset, "run", _shipped("movielens"))
        bench.call(dataset, OURS, "engine.statistics", config=_shipped("movielens"))
        bench.command(
            dataset, "audit", "audit", _shipped("movielens"), "--out", "audit", "--fresh", once=True
        )
        bench.run(dataset, "cold start", _shipped("cold-start"))
        bench.run(dataset, "tuning", _shipped("best"))


def scale(bench: Bench) -> None:
    """IPSS on one holdout of up to 25 million ratings, against LensKit's fit and top-N."""
    _warm_up(bench, _ipss_config(bench, "ml-100k"))
    for dataset in bench.among("ml-100k", "ml-1m", *_LARGE_SETS):
        bench.run(dataset, "run", _ipss_config(bench, dataset))
        bench.run(dataset, "run without top-N", _ipss_config(bench, dataset, top_n=False))
        users = _LENSKIT_RANKED_USERS[dataset]
        bench.call(
            dataset, HAND_DRIVEN, "peers.fit_and_rank", adapter=_ADAPTERS[HAND_DRIVEN], most_users=users
        )


def commands(bench: Bench) -> None:
    """Each command and API call on each data set. `scale` times `run` on the two largest."""
    for dataset in bench.among(*_SMALL_SETS, *_LARGE_SETS):
        source, pairs = bench.source(dataset), bench.scratch / f"{dataset}-pairs.csv"
        user, item = pairs.read_text().splitlines()[1].split(",")
        asked = {
            "describe": [source],
            "recommend": [source, "--user", user, "--measure", "ipss"],
            "similar": [source, "--item", item, "--measure", "ipss"],
            "predict": [source, "--pairs", str(pairs), "--measure", "ipss"],
        }
        if dataset in _SMALL_SETS:
            config = _ipss_config(bench, dataset)
            _warm_up(bench, config)
            bench.run(dataset, "run", config)
            folder = bench.results_of(config)
            asked |= {"plot": [folder], "report": [folder], "check": [folder, folder]}
        for command, words in asked.items():
            # The first data set's repeats leave the compiled code on disk for the rest.
            bench.command(dataset, command, command, *words, once=dataset != _SMALL_SETS[0])
        bench.call(dataset, OURS, "api.calls", source=source)


SECTIONS: dict[str, Callable[[Bench], None]] = {
    section.__name__: section
    for section in (startup, whole, similarity, cores, plugin, reading, serving, studies, scale, commands)
}
