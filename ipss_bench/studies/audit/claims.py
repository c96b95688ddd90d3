"""A paper's claims under each variant: one of its protocols, one more change, and the measures' choices."""

from collections.abc import Iterator
from functools import cache
from itertools import chain, product
from math import prod
from typing import Any

import numpy as np
import pandas as pd

from ipss_bench.config.plan import Plan
from ipss_bench.results.schema import AS_CONFIGURED
from ipss_bench.results.tables import make_table
from ipss_bench.studies.audit.choices import Choices, bears_on, measure_choices, typed
from ipss_bench.studies.audit.grid import Answers, Question, question
from ipss_bench.studies.claims.claim import Claim
from ipss_bench.studies.claims.file import Claims
from ipss_bench.studies.claims.means import Means
from ipss_bench.studies.claims.verdicts import REPRODUCED, judge
from ipss_bench.studies.numbers import Number
from ipss_bench.studies.variants import changes_from, varied

Variant = tuple[tuple[str, Any], ...]  # its changes to the config, sorted
_MOST_CROSSED = 64  # with more combinations of the measures' choices, they are tried one at a time


class ClaimVariants:
    def __init__(self, plan: Plan, claims: Claims, choices: Choices) -> None:
        self._claims, self._variants = (
            claims.claims,
            sorted(dict.fromkeys(_variants(plan, claims, choices)), key=len),
        )
        self.questions: dict[Question, int] = {}
        planned = cache(lambda variant: varied(plan, dict(variant)))

        @cache
        def ask(variant: Variant, curve: Number) -> int:
            return self.questions.setdefault(question(planned(variant), curve), len(self.questions))

        # Variants that ask the same questions for a claim count once, under the shortest name.
        self._asked: dict[str, dict[Variant, tuple[Variant, dict[Number, int]]]] = {}
        for claim in self._claims:
            curves, own = dict.fromkeys(map(_curve, claim.numbers)), self._asked.setdefault(claim.id, {})
            distinct: dict[tuple[int, ...], tuple[Variant, dict[Number, int]]] = {}
            for variant in self._variants:
                changes = tuple(change for change in variant if bears_on(change[0], claim.said.metric))
                asked = {curve: ask(changes, curve) for curve in curves}
                own[variant] = distinct.setdefault(tuple(asked.values()), (changes, asked))

    def findings(self, answers: Answers) -> tuple[dict[str, pd.DataFrame], str]:
        """The tables, and a sentence on how many claims can hold at once."""
        answered, rows, totals = (
            [answers[each] for each in self.questions],
            [],
            np.zeros(len(self._variants), int),
        )
        each_variant: list[dict[str, Any]] = []
        for claim in self._claims:
            places = [(number, _curve(number), number.key._replace(score=None)) for number in claim.numbers]
            judged = {
                name: judge(
                    claim, Means({number: answered[asked[curve]][key] for number, curve, key in places})
                )
                for name, asked in dict(self._asked[claim.id].values()).items()
            }
            holds = {name: verdict == REPRODUCED for name, (_, verdict) in judged.items()}
            totals += [holds[name] for name, _ in self._asked[claim.id].values()]
            measured = {name: found.value for name, (found, _) in judged.items()}
            rows.append(_row(claim, measured, holds))
            each_variant += (
                {"id": claim.id, "variant": _name(name), "measured": value, "holds": int(holds[name])}
                for name, value in measured.items()
            )
        tables = {"audit-claims": rows, "audit-variants": each_variant}
        return {name: make_table(name, each) for name, each in tables.items()}, self._sentence(totals)

    def _sentence(self, totals: np.ndarray) -> str:
        most, count, variant = totals.max(), len(self._claims), self._variants[totals.argmax()]
        if not most:
            return "No variant makes any of the paper's claims hold."
        limit = f"No one variant makes more than {most} of the paper's {count} claims hold."
        start = limit if most < count else "At least one variant makes all the paper's claims hold."
        if not variant:
            return f"{start} The config as it stands gets there."
        return f"{start} One that gets there, found after the fact: {_name(variant)}."


def _curve(number: Number) -> Number:
    """One question answers every k and N."""
    return Number(number.label, number.key._replace(k=None, n=None))


def _row(claim: Claim, measured: dict[Variant, float], holds: dict[Variant, bool]) -> dict[str, Any]:
    values, held = np.array([*measured.values()]), np.array([*holds.values()])
    # A claim with no figure is nearest to true where its smallest lead is greatest.
    distances = -values if np.isnan(claim.figure) else np.abs(values - claim.figure)
    nearest = [*measured][np.lexsort((distances, ~held))[0]]
    row = {"claim": claim.text, "id": claim.id, "holds": held.sum(), "readings": len(held)}
    return row | {"nearest": _name(nearest), "paper": claim.figure, "measured": measured[nearest]}


def _name(variant: Variant) -> str:
    return " ".join(f"{key}={typed(value)}" for key, value in variant) or AS_CONFIGURED


def _variants(plan: Plan, claims: Claims, choices: Choices) -> Iterator[Variant]:
    of_measures = [[{}, *({key: value} for value in values)] for key, values in measure_choices(plan).items()]
    if prod(map(len, of_measures)) > _MOST_CROSSED:
        of_measures = [list(chain(*of_measures))]
    for protocol in {}, *claims.file.protocols.values():
        further = [{}, *({key: value} for key, value in choices.of_protocol(varied(plan, protocol)))]
        # Ranking test items alone tells measures apart only if some of them are not relevant.
        further += [each | {"ranking.candidates": "test"} for each in further if "ranking.relevant" in each]
        for parts in product([changes_from(plan, protocol | each) for each in further], *of_measures):
            yield tuple(sorted({key: value for part in parts for key, value in part.items()}.items()))
