"""Labels that stay inside the frame and off each other."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.collections import LineCollection
from matplotlib.patheffects import withStroke

from eigenpca._arrays import Array
from eigenpca.plot._labels import LITERAL

#: In points: the space round a label, and the distance at which it needs a line to its anchor.
MARGIN = 2.0
LEADER_FROM = 7.0
#: The places that a label may take: at these distances in points, and these angles off outward.
DISTANCES = np.geomspace(1.5, 400, 32)
TURNS = np.linspace(-np.pi, np.pi, 24, endpoint=False)
#: A label goes this many points further to save a radian of turning.
COST_OF_TURNING = 4.0
#: And this many to keep off an arrow, which is tested at these shares of its length.
COST_OF_CROSSING = 12.0
ALONG_ARROWS = np.linspace(0.1, 1, 16)


class Labels(Artist):
    """Places its texts each time the figure is drawn, since only then is the frame's size known.

    Earlier ones choose first. One for which there is no room is hidden. The first ``n_arrows``
    anchors are the tips of arrows from the origin.
    """

    def __init__(self, ax: Axes, anchors: Array, words: Sequence[str], n_arrows: int = 0) -> None:
        super().__init__()
        self.ax = ax
        self.anchors = anchors
        self.shafts = (ALONG_ARROWS[:, None, None] * anchors[:n_arrows]).reshape(-1, 2)
        halo = [withStroke(linewidth=2.5, foreground="white")]
        self.texts = [
            ax.text(x, y, word, ha="center", va="center", size="small", zorder=4, **LITERAL)
            for (x, y), word in zip(anchors, words, strict=True)
        ]
        for text in self.texts:
            text.set(path_effects=halo, in_layout=False)
        self.leaders = LineCollection([], colors="0.45", linewidths=0.5, zorder=3.5)
        ax.add_collection(self.leaders, autolim=False)
        self.set(zorder=-1, in_layout=False)
        ax.add_artist(self)

    def draw(self, renderer: RendererBase) -> None:
        point = float(np.asarray(renderer.points_to_pixels(1.0)))
        to_pixels, to_data = self.ax.transData.transform, self.ax.transData.inverted().transform
        anchors, shafts = to_pixels(self.anchors), to_pixels(self.shafts)
        frame = self.ax.bbox.padded(-MARGIN * point).get_points()
        # Boxes are a centre and half sizes.
        taken = [np.array([anchor, (point, point)]) for anchor in anchors]
        if legend := self.ax.get_legend():
            box = legend.get_window_extent(renderer)
            taken.append(np.array([box.get_points().mean(0), np.divide(box.size, 2)]))
        leaders = []
        for text, anchor in zip(self.texts, anchors, strict=True):
            text.set_visible(True)
            half = np.add(text.get_window_extent(renderer).size, MARGIN * point) / 2
            centres, costs = _candidates(anchor, anchor - to_pixels((0, 0)), half, point)
            free = ((centres - half >= frame[0]) & (centres + half <= frame[1])).all(1)
            for centre, size in taken:
                free &= (np.abs(centres - centre) >= half + size).any(1)
            if not (free.any() and self.ax.bbox.contains(*anchor)):
                text.set_visible(False)
                continue
            near = free & (costs <= costs[free].min() + COST_OF_CROSSING)
            crosses = (np.abs(centres[near, None] - shafts) < half).all(2).any(1)
            centre = centres[near][(costs[near] + COST_OF_CROSSING * crosses).argmin()]
            taken.append(np.array([centre, half]))
            text.set_position(tuple(to_data(centre)))
            nearest = anchor.clip(centre - half, centre + half)
            if np.hypot(*(nearest - anchor)) > LEADER_FROM * point:
                leaders.append(to_data([anchor, nearest]))
        self.leaders.set_segments(leaders)


def _candidates(anchor: Array, outward: Array, half: Array, point: float) -> tuple[Array, Array]:
    """Centres for a box beside ``anchor``, and their costs."""
    angles = np.arctan2(outward[1], outward[0]) + TURNS
    directions = np.c_[np.cos(angles), np.sin(angles)]
    to_edge = directions / np.abs(directions).max(1, keepdims=True) * half
    centres = anchor + to_edge + DISTANCES[:, None, None] * point * directions
    costs = DISTANCES[:, None] + COST_OF_TURNING * np.abs(TURNS)
    return centres.reshape(-1, 2), costs.ravel()
