"""The `lightgbm` model. Importing this needs the extra of that name."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

import lightgbm
import numpy as np

WEEK = 7
LOOKBACK = 2 * WEEK
# One thread and a fixed seed give the same forecast every time. Small leaves suit a few dozen training rows.
FIXED = {"objective": "l1", "min_data_in_leaf": 5, "deterministic": True, "seed": 0, "num_threads": 1, "verbosity": -1}


def forecast(history: Sequence[float], days: int, settings: dict[str, Any]) -> list[float]:
    """Forecast a day at a time, each from the days and forecasts before it.

    Trees cannot leave the range they were trained on, so they learn the distance from the last week's mean.
    """
    known = list(history)
    levels, rows = zip(*(_features(known, day) for day in range(LOOKBACK, len(known))), strict=True)
    targets = np.array(known[LOOKBACK:]) - np.array(levels)
    parameters = FIXED | settings
    rounds = parameters.pop("n_estimators")
    assert isinstance(rounds, int)
    booster = lightgbm.train(parameters, lightgbm.Dataset(np.array(rows), targets), num_boost_round=rounds)
    floor = min(0.0, *history)
    for _ in range(days):
        level, row = _features(known, len(known))
        known.append(max(floor, level + float(np.asarray(booster.predict(np.array([row]), num_threads=1))[0])))
    return known[len(history) :]


def _features(values: Sequence[float], day: int) -> tuple[float, list[float]]:
    level = fmean(values[day - WEEK : day])
    lags = [values[day - lag] - level for lag in (1, 2, WEEK, LOOKBACK)]
    return level, [*lags, fmean(values[day - LOOKBACK : day]) - level, day % WEEK]
