import subprocess
import sys
import warnings
from io import BytesIO
from itertools import combinations

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from PIL import Image

from ipss_bench.report import panels
from ipss_bench.report.charts import marked_points
from ipss_bench.report.figures import draw_figure, draw_figures, figure_names, lay_out, warm_up
from ipss_bench.report.style import styles
from tests.result_folders import AWKWARD, audit, cold_start, made_up, save, tuned

PAPER = {"dataset": "movielens", "protocol": "inferred"}
EIGHT = ["cc", "pcc", "acc", "cpcc", "wpcc", "spcc", "jmsd", "ipss"]
THIRTY = [f"asymmetric_cosine alpha=0.{index:02}" for index in range(30)]


def curves(results, name):
    return [artist for artist in lay_out(results, name).figure.artists if artist.get_gid()]


def texts(results, name):
    return [text.get_text() for text in lay_out(results, name).figure.texts]


@pytest.mark.parametrize(
    ("results", "names"),
    [
        (made_up(), ["accuracy", "ranking", "ranking-weighted-sum"]),
        (tuned(), ["tuned"]),
        (audit(), ["audit"]),
        (cold_start(), ["cold-start"]),
    ],
)
def test_plot_draws_each_figure_as_png_and_pdf(cli, tmp_path, results, names):
    assert cli("plot", save(results, tmp_path)).returncode == 0
    assert {path.stem for path in tmp_path.glob("*.png")} == set(names)
    for name in names:
        assert np.asarray(Image.open(tmp_path / f"{name}.png")).std() > 10
        assert (tmp_path / f"{name}.pdf").read_bytes().startswith(b"%PDF")


def test_a_lone_score_takes_the_ranking_figure():
    results = made_up()
    results.tables["ranking"] = results.ranking.query("score == 'weighted_sum'")
    assert figure_names(results) == ["accuracy", "ranking"]
    assert "toy (synthetic), by weighted sum, k = 10" in texts(results, "ranking")


def test_panels_hold_fold_means_at_the_headline_k():
    results = made_up()
    other_k = results.ranking.assign(k=50, precision=0.0)
    results.tables["ranking"] = pd.concat([other_k, results.ranking])
    [[mae, rmse]], [[precision, _]] = panels.accuracy(results), panels.ranking(results, "prediction")
    assert list(mae.values["ipss"]) == pytest.approx([0.96, 0.86, 0.81])
    assert list(rmse.sanity) == pytest.approx([1.09] * 3)
    assert list(precision.values["cc"]) == pytest.approx([0.3, 0.2])
    assert list(precision.sanity) == pytest.approx([0.31, 0.21])


def test_popularity_groups_are_in_order_though_the_first_fold_lacks_one():
    results = made_up()
    results.tables["popularity"] = results.tables["popularity"].query("fold == 2 or group != '0'")
    assert list(panels.popularity(results)[0][0].values.index) == ["0", "5-19", "100+"]


def test_points_are_drawn_where_the_ticks_say():
    sheet = lay_out(made_up(), "accuracy")
    ipss = next(artist for artist in sheet.figure.artists if artist.get_gid() == "ipss")
    ticks = {text.get_text(): text.get_position() for text in reversed(sheet.figure.texts)}
    heights = [ticks[text][1] for text in ("0.80", "0.90", "1.00") if text in ticks]
    values = [float(text) for text in ("0.80", "0.90", "1.00") if text in ticks]
    assert np.polyval(np.polyfit(heights, values, 1), ipss.get_ydata()) == pytest.approx([0.96, 0.86, 0.81])
    assert list(ipss.get_xdata()) == pytest.approx([ticks[k][0] for k in ("5", "10", "20")])


@pytest.mark.parametrize(
    ("results", "name", "sanity"),
    [
        (made_up(), "accuracy", {"bias model"}),
        (made_up(), "ranking", {"popularity"}),
        (made_up(ks=[10]), "accuracy", {"bias model"}),
        (made_up(ns=[10]), "ranking", {"popularity"}),
        (made_up(paper=PAPER), "accuracy", set()),
        (made_up(paper=PAPER), "ranking", set()),
        (made_up(paper=PAPER), "ranking-weighted-sum", {"popularity"}),
        (tuned(), "tuned", {"bias model"}),
        (cold_start(), "cold-start", {"bias model", "popularity"}),
    ],
)
def test_every_figure_but_the_papers_has_sanity_rows(results, name, sanity):
    assert {line.get_gid() for line in curves(results, name)} == {*results.info["labels"], *sanity}


def test_styles_are_distinct_and_the_papers_are_fixed():
    looks = styles(EIGHT + THIRTY, "ipss")
    assert len({(look["color"], look["marker"]) for look in looks.values()}) == 38
    assert len({looks[label]["marker"] for label in EIGHT}) == 8
    assert styles(["mine", "ipss", "cc"], "ipss")["cc"] == looks["cc"]
    assert max(looks, key=lambda label: looks[label]["linewidth"]) == "ipss"


def test_coinciding_lines_take_turns_with_their_markers():
    line = np.arange(6.0)
    values = pd.DataFrame({"pcc": line, "cc": line + 1, "wpcc": line, "spcc": line + 0.001})
    expected = {"pcc": [0, 3], "wpcc": [1, 4], "spcc": [2, 5], "cc": [0, 1, 2, 3, 4, 5]}
    assert marked_points(values, tolerance=0.01) == expected
    assert all(marked_points(values.head(2), tolerance=0.01).values())


def test_the_audit_marks_only_ranks_that_moved():
    drawn = texts(audit(), "audit")
    assert [text for text in drawn if text[-1] in "↑↓"] == ["1↑", "2↓"]
    # Under the three variants, this many measures lose to the bias model.
    assert drawn[drawn.index("bias model") + 1 :][:3] == ["1", "1", "2"]


def test_labels_stay_text_and_every_character_has_a_glyph():
    results = made_up((*AWKWARD, "$\\frac$", "two\nlines", "\U00013000"))
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "Glyph")
        draw_figure(results, "accuracy")
    assert {label for label in AWKWARD if label.isascii()} <= set(texts(results, "accuracy"))


@pytest.mark.parametrize(
    ("results", "name"),
    [
        (made_up(EIGHT, ks=range(5, 55, 5)), "accuracy"),
        (made_up(THIRTY, ks=[1, 2, 3, 10, 500]), "accuracy"),
        (made_up(THIRTY, ks=[10]), "accuracy"),
        (made_up(["x" * 300], ns=[10]), "ranking"),
        (made_up(["x" * 300, "W" * 60]), "ranking"),
        (audit(), "audit"),
        (cold_start(), "cold-start"),
    ],
)
def test_text_is_on_the_page_and_clear_of_other_text_and_of_the_data(results, name):
    figure = lay_out(results, name).figure
    renderer = FigureCanvasAgg(figure).get_renderer()
    boxes = [text.get_window_extent(renderer) for text in figure.texts]
    assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.corners())
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))
    data = [artist.get_window_extent(renderer) for artist in figure.artists if artist.get_gid()]
    assert not any(box.overlaps(line) for box in boxes for line in data)


@pytest.mark.parametrize("value", [0.0, np.nan])
def test_a_flat_or_empty_metric_is_still_drawn(value):
    results = made_up(["cc"], paper=PAPER)
    results.tables["accuracy"] = results.accuracy.assign(mae=value)
    assert Image.open(BytesIO(draw_figure(results, "accuracy")["accuracy.png"])).width > 1000


def test_drawing_is_repeatable_and_leaves_matplotlibs_settings_alone():
    settings = matplotlib.rcParams.copy()
    first = draw_figures(tuned())
    warm_up()
    assert draw_figures(tuned()) == first
    assert b"CreationDate" not in first["tuned.pdf"]
    assert dict.items(matplotlib.rcParams) == dict.items(settings)


def test_naming_figures_and_printing_need_no_matplotlib():
    code = "import sys; from ipss_bench.report import figures, terminal; print('matplotlib' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


def test_pdfs_embed_truetype_fonts():
    pdf = draw_figure(tuned(), "tuned")["tuned.pdf"]
    assert b"/FontFile2" in pdf
    assert b"/Type3" not in pdf
