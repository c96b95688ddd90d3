"""A `Recommender` as an entry of a run: its arguments alone, with nothing that it was fitted on."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any, NoReturn, Self

import numpy as np

from ipss_bench.api.default import choose, most_memory, usual_seconds
from ipss_bench.api.naming import OUTPUTS, suited
from ipss_bench.api.recommendations import final_lists
from ipss_bench.data.ratings import Ratings
from ipss_bench.data.training import Training
from ipss_bench.errors import InputError
from ipss_bench.models.base import Ability, Arrays, Context, Model, Output, SearchSpace, Settings
from ipss_bench.models.fitted import Fitted, Unsupported
from ipss_bench.models.histories import Candidates
from ipss_bench.models.predictions import Finishing
from ipss_bench.models.ranking import TopN
from ipss_bench.models.run_settings import RunSettings
from ipss_bench.util.progress import Step


@dataclass(frozen=True, kw_only=True)
class RecommenderEntry(Model):
    """What a recommender would fit on any ratings. It keeps its own settings in any run."""

    kind = "model"
    named: Model | None  # with None, a search on the training ratings chooses
    fixed: Settings = field(hash=False)
    measures_only: bool
    task: Output | None

    # What the recommender fits

    def outputs(self, feedback: str) -> list[Output]:
        """Return the outputs that a fit prepares, and raise InputError if there can be none."""
        wanted = OUTPUTS if self.task is None else (self.task,)
        refusals = {output: self.refusal(output, feedback) for output in wanted}
        possible = [output for output, refusal in refusals.items() if refusal is None]
        first_refusal = refusals[wanted[0]]
        if not possible and first_refusal is not None:
            raise first_refusal
        return possible

    def refusal(self, output: Output, feedback: str) -> InputError | None:
        """Return the reason why the recommender cannot give this output, if there is one."""
        if output == "ratings" and feedback == "implicit":
            return InputError(
                "implicit feedback has no ratings to predict. Use recommend, which scores and "
                "ranks items."
            )
        if self.named is None:
            return None
        abilities = suited(self.named, output, feedback).abilities(feedback)
        # A model that only predicts ratings lists by its predictions.
        if output in abilities or "ratings" in abilities:
            return None
        return Unsupported.by(self.named, output)

    def fit_for(
        self, output: Output, train: Training, context: Context, others: Mapping[Output, Fitted]
    ) -> Fitted:
        """Return a fitted model for this output, which may be one of the `others`."""
        if self.named is not None:
            model = suited(self.named, output, train.feedback)
        else:
            model = choose(train.ratings, output, self.fixed, self.measures_only, context.threads)
            model.check(train, model.name)
        for fitted in others.values():
            if fitted.model == model:
                return fitted
        with Step(f"fitting {model.name}"):
            return model.fit(train, context)

    def seconds_for(self, outputs: list[Output], ratings: Ratings, lists: int = 0) -> float:
        """Return one core's seconds to choose and fit for these outputs, and to make the lists."""
        seconds: dict[Hashable, float] = {}
        for output in outputs:
            count = lists if output == "lists" else 0
            if self.named is None:
                seconds[output] = usual_seconds(
                    ratings, output, self.fixed, self.measures_only, count
                )
            else:
                model = suited(self.named, output, ratings.feedback)
                seconds[model] = model.seconds(ratings)  # outputs may share a fit
                if count:
                    seconds[output] = model.list_seconds(ratings, count)
        return sum(seconds.values())

    def _named_models(self, feedback: str) -> list[Model]:
        """Return the distinct models that the named one stands for on such feedback, if any."""
        if self.named is None:
            return []
        models = [suited(self.named, output, feedback) for output in self.outputs(feedback)]
        return list(dict.fromkeys(models))

    # The interface of a model

    def settings(self) -> Settings:
        return {}

    def in_run(self, run: RunSettings) -> Self:
        return self

    def search_space(self, output: Output) -> SearchSpace:
        return SearchSpace({}, {})

    def must_be_whole(self, name: str) -> bool:
        return False

    def _changed(self, settings: Mapping[str, Any]) -> Self:
        if settings:
            name = next(iter(settings))
            raise InputError(f"give '{name}' to the recommender itself, as one of its arguments.")
        return self

    @property
    def code(self) -> Any:
        return self

    @property
    def is_built_in(self) -> bool:
        return False  # since its name does not find it again

    def abilities(self, feedback: str) -> frozenset[Ability]:
        abilities: set[Ability] = set(self.outputs(feedback))
        if self.named is None or "new_users" in self.named.abilities(feedback):
            abilities.add("new_users")
        return frozenset(abilities)

    @property
    def aims_at_likes(self) -> bool:
        return False  # its lists are final, and need no cut at a score of 0

    @property
    def finishing(self) -> Finishing:
        return Finishing("bias", None) if self.named is None else self.named.finishing

    def check(self, train: Training, label: str) -> None:
        for model in self._named_models(train.feedback):
            model.check(train, label)

    def memory(self, ratings: Ratings, tuning: bool = False) -> float:
        if self.named is not None:
            return sum(model.memory(ratings) for model in self._named_models(ratings.feedback))
        return sum(
            most_memory(ratings, output, self.fixed, self.measures_only)
            for output in self.outputs(ratings.feedback)
        )

    def seconds(self, ratings: Ratings, lists: int = 0) -> float:
        return self.seconds_for(self.outputs(ratings.feedback), ratings, lists)

    def fit(self, train: Training, context: Context) -> Fitted:
        return _FittedEntry(self, train, context)

    def restore(self, train: Training, arrays: Arrays, context: Context) -> NoReturn:
        raise InputError("save the recommender itself, and not its entry in a run.")

    @property
    def group(self) -> Hashable:
        return self


class _FittedEntry(Fitted):
    """Chooses and fits a model for each output that a run asks for, and for no other."""

    model: RecommenderEntry

    def __init__(self, model: RecommenderEntry, train: Training, context: Context) -> None:
        super().__init__(model, train, context.threads)
        self._fitted: dict[Output, Fitted] = {}

    def predict(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        return self._for("ratings").predict(users, items)

    def top(self, candidates: Candidates, n: int) -> TopN:
        return final_lists(self._for("lists"), candidates, min(n, self.train.item_count)).lists

    def _for(self, output: Output) -> Fitted:
        if output not in self._fitted:
            context = Context(self.threads)
            self._fitted[output] = self.model.fit_for(output, self.train, context, self._fitted)
        return self._fitted[output]
