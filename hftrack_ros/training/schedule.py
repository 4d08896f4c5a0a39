"""What changes from step to step. Each is a function of the step alone, so a resumed run needs no more."""

import math

import numpy as np

from hftrack_ros.training.config import TrainConfig


def _half_cosine(step: int, first: int, last: int) -> float:
    """1 up to the first step, 0 from the last."""
    return (1 + math.cos(math.pi * min(max((step - first) / max(last - first, 1), 0), 1))) / 2


def learning_rate(config: TrainConfig, step: int) -> float:
    if step < config.warm_up:
        return config.lr * (step + 1) / config.warm_up
    if config.drop_at is None:
        return config.lr * _half_cosine(step, config.warm_up, config.steps)
    return config.lr * (0.1 if step >= config.drop_at else 1.0)


def keep_share(final: float, over: tuple[int, int], step: int) -> float:
    """The share of candidates that an elimination leaves. It moves in hundredths, so shapes seldom change."""
    return final + round((1 - final) * _half_cosine(step, *over), 2)


def draw_seed(seed: int, draw: int) -> int:
    """The seed of a run's `draw`-th batch, counted over all processes."""
    return int(np.random.SeedSequence([seed, draw]).generate_state(1, np.uint64)[0] >> np.uint64(1))
