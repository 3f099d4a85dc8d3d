"""Checks the backtests against statsforecast, which cuts its own folds, and utilsforecast's error measures.

python benchmarks/forecaster.py bike-sharing-daily.csv --date-column dteday --quantity-column cnt
"""

import argparse
import itertools
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from statsforecast import StatsForecast
from statsforecast.models import Naive, SeasonalNaive, WindowAverage
from utilsforecast import losses

from runwire_agents.forecaster import models
from runwire_agents.forecaster.backtest import backtest, mean_metrics
from runwire_agents.forecaster.sales.options import Options
from runwire_agents.forecaster.sales.reading import read_sales
from runwire_agents.forecaster.schemas import Split

TOLERANCE = 1e-6
PAIRS = [
    ("naive", {}, Naive(alias="theirs")),
    ("seasonal_naive", {}, SeasonalNaive(7, alias="theirs")),
    ("seasonal_naive", {"season_length": 30}, SeasonalNaive(30, alias="theirs")),
    ("moving_average", {}, WindowAverage(7, alias="theirs")),
    ("moving_average", {"window_size": 28}, WindowAverage(28, alias="theirs")),
]
SPLITS = [
    Split(n_splits=n_splits, gap=gap, horizon=horizon, strategy=strategy)
    for n_splits, gap, horizon, strategy in itertools.product((1, 5, 20), (0, 3), (14, 30), ("expanding", "sliding"))
]


def reference(frame, model, split):
    """Their test windows end at the last day, so the days after our last fold are cut off first."""
    reach = split.gap + split.horizon
    step = (len(frame) - split.min_train_size - reach) // (split.n_splits - 1) if split.n_splits > 1 else 1
    folds = StatsForecast([model], freq="D").cross_validation(
        df=frame.head(split.min_train_size + (split.n_splits - 1) * step + reach),
        h=reach,
        step_size=step,
        n_windows=split.n_splits,
        input_size=split.min_train_size if split.strategy == "sliding" else None,
    )
    folds = folds[(folds.ds - folds.cutoff).dt.days > split.gap]
    by_fold = folds.assign(unique_id=folds.cutoff.astype(str)).drop(columns="cutoff")
    # Their sMAPE runs from 0 to 1, their name for WAPE is ND, and their bias is forecast minus actual.
    measures = {
        "mae": (losses.mae, 1),
        "smape": (losses.smape, 200),
        "wape": (losses.nd, 100),
        "bias": (losses.bias, -1),
    }
    return folds, {name: scale * loss(by_fold, ["theirs"]).theirs.mean() for name, (loss, scale) in measures.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("file", type=Path, help="a CSV file with one daily series and ISO dates")
    parser.add_argument("--date-column", default="date")
    parser.add_argument("--quantity-column", default="quantity")
    args = parser.parse_args()
    (series,) = read_sales([args.file], Options(args.date_column, args.quantity_column)).series
    raw = pd.read_csv(args.file)
    frame = pd.DataFrame(
        {"unique_id": "1", "ds": pd.to_datetime(raw[args.date_column]), "y": raw[args.quantity_column].astype(float)}
    )

    forecast_gaps, metric_gaps = [], []
    for (model_type, config, theirs), split in itertools.product(PAIRS, SPLITS):
        folds = backtest(series, models.make(model_type, config), split)
        expected, metrics = reference(frame, theirs, split)
        if [day for fold in folds for day in fold.dates] != list(expected.ds.dt.date):
            sys.exit(f"{model_type} {config}, {split}: the test days differ")
        forecast_gaps += list(np.concatenate([fold.forecasts for fold in folds]) - expected.theirs.to_numpy())
        metric_gaps += [value - metrics[name] for name, value in mean_metrics(folds)]
    worst = np.abs(forecast_gaps).max(), np.abs(metric_gaps).max()
    print(f"{len(PAIRS) * len(SPLITS)} backtests on {len(frame)} days, {len(forecast_gaps):,} forecasts")
    print(f"Largest difference from statsforecast: forecasts {worst[0]:.1e}, metrics {worst[1]:.1e}\n")

    print(f"{'Default settings':<16}{'MAE':>10}{'sMAPE':>10}{'WAPE':>10}{'Bias':>10}")
    for model_type in models.installed():
        metrics = mean_metrics(backtest(series, models.make(model_type, {}), Split()))
        print(f"{model_type:<16}" + "".join(f"{value:>10.2f}" for _, value in metrics))
    if not all(gap <= TOLERANCE for gap in worst):
        sys.exit(f"The difference is over {TOLERANCE}")


if __name__ == "__main__":
    main()
