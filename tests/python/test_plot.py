import itertools

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text
from numpy.testing import assert_allclose

from eigenpca import PCA, pca, plot
from oracle import decaying, normal

matplotlib.use("agg")
NAMES = [r"$\nonsense{$", "_hidden", "<b>", "100%"]
TABLE = pd.DataFrame(decaying(60, 4), columns=NAMES)
MODEL = PCA(3).fit(TABLE)


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def words(ax):
    ax.figure.canvas.draw()
    return {text.get_text() for text in ax.figure.findobj(Text)}


def test_scree():
    given = plt.subplots()[1]
    assert plot.scree(MODEL, ax=given) is given
    shares = MODEL.explained_variance_ratio_
    every = PCA().fit(TABLE).explained_variance_ratio_
    assert_allclose([bar.get_height() for bar in given.patches], every)
    assert_allclose(given.lines[0].get_ydata(), np.cumsum(every))
    assert f"3 kept: {shares.sum():.1%}" in words(given)
    whole = plot.scree(pca(TABLE, 2))
    assert len(whole.patches) == 4 and whole.lines[1].get_xdata()[0] == 2.5


def test_scores_and_their_labels():
    ax = plot.scores(MODEL, TABLE, pd.Series(np.resize(NAMES, 60), name="$x^$"), components=(2, 0))
    assert_allclose(
        np.sort(ax.collections[0].get_offsets(), 0), np.sort(MODEL.transform(TABLE)[:, [2, 0]], 0)
    )
    assert {*NAMES, "$x^$", f"PC3 ({MODEL.explained_variance_ratio_[2]:.1%})"} <= words(ax)
    assert "$x^$" in words(plot.scores(MODEL, TABLE, TABLE.iloc[:, 0].rename("$x^$")))


def test_feature_names_stay_text():
    assert set(NAMES) <= words(plot.biplot(MODEL, TABLE))
    ax = plot.loadings(MODEL)
    assert set(NAMES) <= words(ax)
    assert_allclose(ax.images[0].get_array(), MODEL.loadings_.T)


def test_large_inputs_draw_a_bounded_number_of_things():
    wide = decaying(300, 1000)
    model = PCA().fit(wide)
    assert len(plot.loadings(model).get_yticks()) == 25
    assert len(plot.biplot(model, wide).texts) == 20
    assert len(plot.scree(model).patches) == 0
    tall = normal(200_000, 3)
    model = PCA().fit(tall)
    assert plot.scores(model, tall).collections[0].get_array().sum() == len(tall)
    ax = plot.scores(model, tall, (np.arange(len(tall)) % 50).astype(str))
    assert len(ax.collections[0].get_offsets()) == 30_000 and "others" in words(ax)


def test_bad_arguments():
    with pytest.raises(ValueError, match="1 components"):
        plot.scores(PCA(1).fit(TABLE), TABLE)
    with pytest.raises(ValueError, match="60 rows"):
        plot.biplot(MODEL, TABLE, color=[1, 2])


def test_a_result_in_place_of_a_model_is_refused():
    X = np.eye(4)
    result = pca(X, 2)
    for draw in (plot.loadings, lambda r: plot.scores(r, X), lambda r: plot.biplot(r, X)):
        with pytest.raises(TypeError, match=r"fitted eigenpca\.PCA, not .*PCAResult"):
            draw(result)


def assert_tidy(ax, count):
    ax.figure.canvas.draw()
    boxes = [
        text.get_window_extent() for text in ax.texts if text.get_text() and text.get_visible()
    ]
    assert len(boxes) == count
    assert all(ax.bbox.contains(*corner) for box in boxes for corner in box.corners())
    assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))


def test_biplot_labels_are_tidy_at_any_size():
    alike = normal(100, 1) * np.ones(14) + 0.05 * normal(100, 14, 1)
    table = pd.DataFrame(alike).add_prefix("a rather long name, number ")
    ax = plot.biplot(PCA(2).fit(table), table, np.arange(100) % 3, n_features=14)
    for size in ((6.4, 4.8), (4, 5), (10, 3)):
        ax.figure.set_size_inches(size)
        assert_tidy(ax, 14)
        across, up = np.diff(ax.transData.transform([(0, 0), (1, 1)]), axis=0)[0]
        assert across == pytest.approx(up, rel=0.01)


def test_rows_can_be_labelled():
    table = TABLE[:12].set_axis([*NAMES, *"abcdefgh"])
    ax = plot.scores(MODEL, table, labels=True)
    assert set(table.index) <= words(ax)
    assert_tidy(ax, 12)
    some = plot.scores(MODEL, table, labels=["first", None, ""] + [None] * 9)
    assert [text.get_text() for text in some.texts] == ["first"]
    X = normal(500, 2)
    X[123] = 9
    many = plot.scores(PCA().fit(X), X, labels=True)
    assert len(many.texts) == 50 and many.texts[0].get_text() == "123"
    with pytest.raises(ValueError, match="12 rows"):
        plot.scores(MODEL, table, labels=["a"])


def test_each_ellipse_holds_its_share_of_its_group():
    groups = np.arange(4000) % 2
    X = normal(4000, 2) @ [[3, 1], [0, 1]] + 20 * groups[:, None]
    model = PCA().fit(X)
    for ellipses, share in ((True, 0.95), (0.5, 0.5)):
        ax = plot.scores(model, X, groups, ellipses=ellipses)
        pixels = ax.transData.transform(model.transform(X))
        held = [ax.patches[i].contains_points(pixels[groups == i], 0).mean() for i in (0, 1)]
        assert_allclose(held, share, atol=0.03)
    with pytest.raises(ValueError, match=r"\(0, 1\)"):
        plot.scores(model, X, ellipses=95)


@pytest.mark.parametrize("kind", [int, str, "category"])
def test_thirty_groups_are_told_apart(kind):
    ax = plot.scores(MODEL, TABLE, pd.Series(np.arange(60) % 30).astype(kind))
    assert len(np.unique(ax.collections[0].get_facecolors(), axis=0)) == 30
    assert [text.get_text() for text in ax.get_legend().get_texts()] == list(map(str, range(30)))


def test_outliers_show_among_many_rows():
    X = normal(100_000, 2)
    X[:3] = [[30, 0], [0, -25], [12, 12]]
    model = PCA().fit(X)
    for color in (None, X[:, 0], np.arange(len(X)) % 3):
        dots = plot.scores(model, X, color).collections[-1].get_offsets()
        assert all(np.isclose(dots, point).all(1).any() for point in model.transform(X[:3]))


def test_ordered_features_get_lines():
    wavelengths = np.linspace(1700, 1100, 80)
    spectra = normal(30, 3) @ np.exp(-(((wavelengths - [[1200], [1400], [1500]]) / 60) ** 2))
    model = PCA(2).fit(pd.DataFrame(spectra, columns=wavelengths))
    line = plot.loadings(model).lines[1]
    assert_allclose(line.get_xydata().T, [wavelengths, model.loadings_[1]])
    assert not plot.loadings(PCA(2).fit(spectra)).images
    assert plot.loadings(model, kind="heatmap").images
    assert_allclose(plot.loadings(MODEL, positions=[1, 2, 4, 8]).lines[0].get_xdata(), [1, 2, 4, 8])
    with pytest.raises(ValueError, match="'lines'"):
        plot.loadings(model, kind="line")


def test_monitor():
    with pytest.raises(ValueError, match="calibrate"):
        plot.monitor(MODEL, TABLE)
    model = PCA(2).fit(TABLE).calibrate(TABLE)
    new = (TABLE * 3).set_axis(pd.date_range("2024-01-01", periods=60, freq="h", tz="UTC"))
    charts = [(model.hotelling_t2(new), model.limits_.t2), (model.q_residual(new), model.limits_.q)]
    for given in (None, plt.subplots()[1], plt.subplots(2)[1]):
        for ax, (values, limit) in zip(plot.monitor(model, new, ax=given), charts, strict=True):
            curve, line, alarms = (line.get_ydata() for line in ax.lines)
            assert_allclose(curve, values)
            assert line[0] == limit and list(alarms) == list(values[values > limit])
        assert {"T²", "Q", "time"} <= words(ax)
