"""The paper's claims under each reading: either protocol, one more change, and the measures' readings."""

from collections.abc import Iterator, Mapping
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from ipss_bench.config.plan import Plan
from ipss_bench.data.splits import Split
from ipss_bench.report.means import AS_CONFIGURED
from ipss_bench.studies.audit.choices import bears_on, measure_choices, protocol_choices, typed, varied
from ipss_bench.studies.audit.grid import Answers, Question, question
from ipss_bench.studies.claims.claims import CLAIMS, MEASURES, Claim
from ipss_bench.studies.claims.curves import Curves, Finding, curve_keys
from ipss_bench.studies.claims.protocols import PROTOCOLS
from ipss_bench.studies.claims.verdicts import REPRODUCED, judge

COLUMNS = ["claim", "id", "holds", "readings", "nearest", "paper", "measured"]

Reading = tuple[tuple[str, Any], ...]  # its changes to the config, sorted


class ClaimReadings:
    def __init__(self, plan: Plan, split: Split, dataset: str) -> None:
        self._readings = sorted(dict.fromkeys(_readings(plan, split, dataset)), key=len)
        self._claims = CLAIMS[dataset]
        self._essentials = {claim.id: _essentials(plan, claim, self._readings) for claim in self._claims}
        wanted = [(reading, claim.metric) for claim in self._claims for reading in self._essentials[claim.id]]
        self._questions = {key: _questions(plan, *key) for key in dict.fromkeys(wanted)}

    def questions(self) -> list[Question]:
        return [asked for questions in self._questions.values() for asked in questions]

    def findings(self, answers: Answers) -> tuple[pd.DataFrame, str]:
        """A row for each claim, and a sentence on how many can hold at once."""
        curves = {key: _curves(key[1], questions, answers) for key, questions in self._questions.items()}
        rows, totals = [], np.zeros(len(self._readings), int)
        for claim in self._claims:
            essentials = self._essentials[claim.id]
            judged = {
                each: judge(claim, curves[each, claim.metric])
                for each in sorted(dict.fromkeys(essentials), key=len)
            }
            totals += [judged[each][1] == REPRODUCED for each in essentials]
            rows.append(_row(claim, judged))
        return pd.DataFrame(rows, columns=COLUMNS), (
            f"No one reading makes more than {totals.max()} of the paper's {len(rows)} claims hold. "
            f"One that gets there, found after the fact: {_name(self._readings[totals.argmax()])}."
        )


def _essentials(plan: Plan, claim: Claim, readings: list[Reading]) -> list[Reading]:
    """Each reading without the changes that cannot move this claim, so that those do not count twice."""
    involved = [entry.model.measure for entry in plan.entries if entry.label in claim.measures]
    parameters = {f"measures.{name}" for measure in involved for name in measure.params}

    def matters(key: str) -> bool:
        return key in parameters if key.startswith("measures.") else bears_on(key, claim.metric)

    return [tuple(change for change in reading if matters(change[0])) for reading in readings]


def _questions(plan: Plan, reading: Reading, metric: str) -> list[Question]:
    variant = varied(plan, dict(reading))
    entries = {entry.label: entry for entry in variant.entries}
    return [question(variant, entries[name], metric) for name in MEASURES]


def _row(claim: Claim, judged: Mapping[Reading, tuple[Finding, str]]) -> tuple[Any, ...]:
    values = np.array([found.value for found, _ in judged.values()])
    holds = np.array([verdict == REPRODUCED for _, verdict in judged.values()])
    # A claim with no figure is nearest to true where its smallest lead is greatest.
    distances = -values if np.isnan(claim.paper) else np.abs(values - claim.paper)
    nearest = np.lexsort((distances, ~holds))[0]
    name = _name([*judged][nearest])
    return claim.text, claim.id, holds.sum(), len(judged), name, claim.paper, values[nearest]


def _name(reading: Reading) -> str:
    return " ".join(f"{key}={typed(value)}" for key, value in reading) or AS_CONFIGURED


def _readings(plan: Plan, split: Split, dataset: str) -> Iterator[Reading]:
    unchanged = [(f"predictor.{key}", value) for key, value in plan.config.predictor]
    of_measures = [[{}, *({key: value} for value in values)] for key, values in measure_choices(plan).items()]
    for predictor in PROTOCOLS[dataset].values():
        protocol = {f"predictor.{key}": value for key, value in predictor.items()}
        further = [{}, *({key: value} for key, value in protocol_choices(varied(plan, protocol), split))]
        # Ranking test items alone tells measures apart only if some of them are not relevant.
        further += [each | {"ranking.candidates": "test"} for each in further if "ranking.relevant" in each]
        for parts in product([protocol], further, *of_measures):
            changes = {key: value for part in parts for key, value in part.items()}
            yield tuple(change for change in sorted(changes.items()) if change not in unchanged)


def _curves(metric: str, questions: list[Question], answers: Answers) -> Curves:
    keys = curve_keys(metric, questions[0].score)
    return Curves(metric, np.array([answers[asked][key] for asked in questions for key in keys]))
