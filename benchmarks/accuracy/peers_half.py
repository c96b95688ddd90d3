"""Tunes a peer, refits it, and keeps its answers on the test ratings. Our own code judges them."""

import json
from importlib.metadata import version
from io import BytesIO
from math import nan
from pathlib import Path

import numpy as np

from benchmarks.accuracy.contests import Contest
from benchmarks.accuracy.rivals import Rival
from ipss_bench.evaluation.errors import count_errors
from ipss_bench.evaluation.fold import Fold
from ipss_bench.evaluation.fold_result import FoldResult
from ipss_bench.evaluation.hits import judge_lists
from ipss_bench.evaluation.search import Settings, search
from ipss_bench.evaluation.settings import Ranking
from ipss_bench.evaluation.tune_settings import Tune
from ipss_bench.models.knn.settings import Predictor
from ipss_bench.util.atomic import write_files
from ipss_bench.util.log import note


def peer_tally(contest: Contest, rival: Rival, folder: Path, jobs: int) -> FoldResult:
    """The peer is run only if the folder lacks its answers to this very contest."""
    key = contest.key((rival.name, version(rival.package), rival.space, rival.start))
    path = folder / f"{rival.package}-{key}.npz"
    if not path.exists():
        settings = _choose(contest, rival, jobs)
        answers, content = rival.on_fold(contest.fold, contest.tune.n, jobs)(**settings), BytesIO()
        np.savez_compressed(content, answers=answers, settings=json.dumps(settings))
        write_files(folder, {path.name: content.getvalue()})
    with np.load(path) as saved:
        return _judged(contest.fold, saved["answers"], contest.tune)._replace(settings=str(saved["settings"]))


def aim_of(fold_result: FoldResult, tune: Tune) -> float:
    return next(value for key, value in fold_result.values().items() if key.metric == tune.aim)


def _choose(contest: Contest, rival: Rival, jobs: int) -> Settings:
    tune, validation = contest.tune, contest.validation
    answer = rival.on_fold(validation, tune.n, jobs)

    def loss(settings: Settings) -> float:
        try:
            aim = aim_of(_judged(validation, answer(**settings), tune), tune)
        except ZeroDivisionError:  # Surprise's cosine, where all the co-raters gave an item 0
            aim = nan
        note(f"{contest.dataset}, {rival.name}: validation {tune.aim} {aim:.4f} with {settings}")
        return -aim if tune.ranks else aim

    return search(rival.space, rival.start, tune.budget, lambda batch: list(map(loss, batch)))[0]


def _judged(fold: Fold, answers: np.ndarray, tune: Tune) -> FoldResult:
    if tune.ranks:
        return FoldResult(hits=judge_lists(fold.panel(Ranking()), answers[:, None, None], [tune.n]))
    return FoldResult(errors=count_errors(fold, answers.astype(np.float32)[:, None], Predictor()))
