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
    assert_allclose([bar.get_height() for bar in given.patches], shares)
    assert_allclose(given.lines[0].get_ydata(), np.cumsum(shares))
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
