"""The words on a plot."""

from __future__ import annotations

from typing import Any

from eigenpca._fitted import Fitted

#: Users' text is drawn as it is, never as mathematics or TeX.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}


def shortened(text: object, most: int = 32) -> str:
    words = str(text)
    return words if len(words) <= most else f"{words[: most // 2]}…{words[1 - most // 2 :]}"


def feature_names(model: Fitted) -> list[str]:
    names = model._fitted().feature_names()
    return [shortened(name) for name in names] or [f"x{j}" for j in range(model.n_features_in_)]


def component_label(model: Fitted, index: int, joint: str = " ") -> str:
    return f"PC{index + 1}{joint}({model.explained_variance_ratio_[index]:.1%})"
