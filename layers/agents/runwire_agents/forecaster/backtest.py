"""Rolling-origin backtests and their error measures."""

from collections.abc import Sequence
from datetime import date
from math import fsum
from statistics import fmean

from pydantic import BaseModel

from runwire import Failed
from runwire_agents.forecaster.models import Forecaster
from runwire_agents.forecaster.sales.series import Series
from runwire_agents.forecaster.schemas import Metrics, Split


class Fold(BaseModel):
    fold: int
    train_start: date
    train_end: date
    train_size: int
    test_start: date
    test_end: date
    metrics: Metrics
    dates: list[date]
    actuals: list[float]
    forecasts: list[float]


def most_splits(days: int, split: Split) -> int:
    """How many different folds fit into this many days."""
    return days - split.min_train_size - split.gap - split.horizon + 1


def windows(days: int, split: Split) -> list[tuple[slice, slice]]:
    """Each fold's training days and test days."""
    spare = most_splits(days, split) - 1
    if spare < split.n_splits - 1:
        need = f"{split.min_train_size} to train on, a gap of {split.gap} and a horizon of {split.horizon}"
        if split.n_splits > 1:
            need += f", and one more for each of the {split.n_splits - 1} further folds"
        needed = days - spare + split.n_splits - 1
        raise Failed("too_little_data", f"Too little data: there are {days} days, and this needs {needed}: {need}.")
    step = spare // (split.n_splits - 1) if split.n_splits > 1 else 0
    result = []
    for fold in range(split.n_splits):
        end = split.min_train_size + fold * step
        start = end - split.min_train_size if split.strategy == "sliding" else 0
        result.append((slice(start, end), slice(end + split.gap, end + split.gap + split.horizon)))
    return result


def backtest(series: Series, model: Forecaster, split: Split) -> list[Fold]:
    folds = []
    for number, (train, test) in enumerate(windows(len(series.quantities), split)):
        history, actuals = series.quantities[train], series.quantities[test]
        # The gap is forecast too and then dropped, which keeps a seasonal forecast in phase.
        forecasts = model.forecast(history, split.gap + split.horizon)[split.gap :]
        folds.append(
            Fold(
                fold=number,
                train_start=series.day(train.start),
                train_end=series.day(train.stop - 1),
                train_size=len(history),
                test_start=series.day(test.start),
                test_end=series.day(test.stop - 1),
                metrics=measure(actuals, forecasts),
                dates=[series.day(index) for index in range(test.start, test.stop)],
                actuals=actuals,
                forecasts=forecasts,
            )
        )
    return folds


def measure(actuals: Sequence[float], forecasts: Sequence[float]) -> Metrics:
    pairs = list(zip(actuals, forecasts, strict=True))
    errors = [actual - forecast for actual, forecast in pairs]
    volume = fsum(map(abs, actuals))
    return Metrics(
        mae=fmean(map(abs, errors)),
        smape=fmean(200 * abs(a - f) / (abs(a) + abs(f)) if a != f else 0.0 for a, f in pairs),
        wape=100 * fsum(map(abs, errors)) / volume if fsum(actuals) else None,
        bias=fmean(errors),
    )


def mean_metrics(folds: Sequence[Fold]) -> Metrics:
    """Plain means. A fold that has no WAPE is left out of that mean."""
    wapes = [fold.metrics.wape for fold in folds if fold.metrics.wape is not None]
    return Metrics(
        mae=fmean(fold.metrics.mae for fold in folds),
        smape=fmean(fold.metrics.smape for fold in folds),
        wape=fmean(wapes) if wapes else None,
        bias=fmean(fold.metrics.bias for fold in folds),
    )
