"""Made-up sales for the local stack, so that a newcomer can run an experiment at once."""

import math
import random
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from pathlib import Path

from runwire import Workspace
from runwire_agents.forecaster.sales.series import Sales, Series

START = date(2025, 1, 6)  # a Monday
DAYS = 364
WEEK = (0.8, 0.8, 0.9, 1.0, 1.2, 1.5, 0.8)


def sample() -> list[Series]:
    """Two stores with three products each: a weekly rhythm, a noisy trend, and rare sales."""
    return [_series(store_id, product_id) for store_id in (1, 2) for product_id in (1, 2, 3)]


def _series(store_id: int, product_id: int) -> Series:
    noise = random.Random(100 * store_id + product_id)
    quantities = []
    for day in range(DAYS):
        if product_id == 1:
            level = 40 * store_id * WEEK[day % 7] * (1 + 0.15 * math.sin(2 * math.pi * day / DAYS))
            quantity = level * (0.9 + 0.2 * noise.random())
        elif product_id == 2:
            quantity = (20 * store_id + day / 20) * (0.6 + 0.8 * noise.random())
        else:
            quantity = 1 + 4 * noise.random() if noise.random() < 0.25 else 0
        quantities.append(float(round(quantity)))
    return Series(store_id=store_id, product_id=product_id, start=START, quantities=quantities, synthetic=True)


@contextmanager
def local(workspace: Workspace, folder: Path) -> Iterator[None]:
    Sales(workspace.store).put(sample())
    yield None
