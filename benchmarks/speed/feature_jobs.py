"""The jobs of the section `features`, each of which is given to the commands and to the API."""

from typing import Any

from benchmarks.speed.workload import HOLDOUT

# The files that `tasks.features.write_files` leaves in the working folder.
CLICKS = "clicks.csv"  # with times
NEW_USERS = "new-users.csv"
SOME_ITEMS = "some-items.csv"
OUTSIDE_LISTS = "outside-lists.csv"
SAVED_MODEL = "saved.ipss"
SAVED_MODEL_NAME = "ease_plus"  # the default's usual choice
# These ids are in every data set of the section.
USER = "1"
ITEM = "50"
OTHER_ITEM = "100"

# By task, the file to read and its reading keys.
READINGS: dict[str, tuple[str, dict[str, Any]]] = {
    "read JSON Lines": ("clicks.jsonl", {}),
    "read a JSON array": ("clicks.json", {}),
    "read a folder of Parquet files": ("clicks-parquet", {}),
    "read baskets": ("baskets.txt", {"layout": "baskets"}),
}

# By task, the model and its settings. Each is fitted, and lists ten items for every user.
LISTS: dict[str, tuple[str, dict[str, Any]]] = {
    "lists of `trending`": ("trending", {}),
    "lists with `recency` and `trend`": ("cosine", {"recency": 1, "trend": 1}),
    "lists of `sequential_rules`": ("sequential_rules", {}),
    "lists of `slim`": ("slim", {}),
    "lists of `dlae`": ("dlae", {}),
}

_COSINE: dict[str, Any] = {"dataset": {"path": CLICKS}, "split": HOLDOUT, "measures": ["cosine"]}
_HELD_OUT_USERS = {"method": "held_out_users"}
STUDY = "run three seeds"
# By task, the config to run.
RUNS: dict[str, dict[str, Any]] = {
    "run on held-out users": _COSINE | {"split": _HELD_OUT_USERS},
    "run on three windows": _COSINE
    | {"split": {"method": "temporal", "fraction": 0.05, "windows": 3}},
    "run with groups": _COSINE | {"ranking": {"groups": ["popularity", "activity"]}},
    "run with `from_file`": _COSINE | {"models": [{"name": "from_file", "path": OUTSIDE_LISTS}]},
    "run with ten trials of TPE": _COSINE
    | {"tune": {"method": "tpe", "budget": 10, "aim": "ndcg"}},
    STUDY: _COSINE | {"split": _HELD_OUT_USERS, "vary": {"split.seed": [1, 2, 3]}},
}

# The remaining tasks, which the commands and the API each word in their own way.
REPORT = "report of the three seeds"
SAVE = f"fit and save `{SAVED_MODEL_NAME}`"
# Each of these loads the saved model first.
ONE_LIST = "saved: one list"
ALL_LISTS = "saved: all lists"
FILTERED_LISTS = "saved: all lists, among a tenth of the items"
NEW_LISTS = "saved: all lists, as new users"
EXPLAIN_SCORE = "saved: explain a score"
EXPLAIN_SIMILARITY = "explain a similarity"
