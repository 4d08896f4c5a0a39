"""One pass through the network, and the best few boxes of its score map."""

from collections.abc import Generator
from typing import NamedTuple, TypeVar

import numpy as np

from hftrack_ros.core.boxes import Box, overlap
from hftrack_ros.core.crops import Region
from hftrack_ros.tracking.config import MatcherConfig

T = TypeVar("T")

_CELLS, _CANDIDATES = 24, 4  # of a score map: the most that are read, and that are given out


class Template(NamedTuple):
    """A target's look as the engine has encoded it."""

    tokens: object
    stretch: float  # crops for it are this many times as wide as a square, and as many times less tall


class SearchRequest(NamedTuple):
    """What to pass through the network."""

    image: np.ndarray
    region: Region
    templates: list[Template]
    query: np.ndarray | None = None  # an event model's state; with it the frame's events are used
    hide: Box | None = None  # what to paint out, because it would draw all the network's score


class ScoreMap(NamedTuple):
    """The network's answer to a request."""

    region: Region
    scores: np.ndarray  # (n, n)
    boxes: np.ndarray  # (n, n, 4): centre x, y, w, h in fractions of the region
    query: np.ndarray | None  # the next state, if events had a part in it


# A track yields its requests and is sent the answers, so that the passes of many tracks share a batch.
Measuring = Generator[SearchRequest, ScoreMap, T]


class Candidate(NamedTuple):
    """A box that may be the target."""

    box: Box
    score: float
    score_map: ScoreMap


def find_candidates(answer: ScoreMap, config: MatcherConfig) -> list[Candidate]:
    """The best boxes, at least one, each averaged with those of the other cells that agree with it."""
    scores, (left, top, side) = answer.scores.ravel(), answer.region
    order = (-scores).argsort()[:_CELLS]
    groups: list[tuple[Box, float, list[float]]] = []  # the best cell's box and score, and the weighted sums
    for score, cell in zip(scores[order].tolist(), answer.boxes.reshape(-1, 4)[order].tolist(), strict=True):
        if groups and score < config.least_score:
            break
        x, y, w, h = cell
        box = Box.at(left + x * side, top + y * side, w * side + 1e-6, h * side + 1e-6)
        weight = score * score + 1e-12
        terms = [weight * box.x, weight * box.y, weight * box.w, weight * box.h, weight]
        for first, _, sums in groups:
            if overlap(first, box) > config.same_box:
                sums[:] = map(float.__add__, sums, terms)
                break
        else:
            groups.append((box, score, terms))
    return [
        Candidate(Box(x / total, y / total, w / total, h / total), score, answer)
        for _, score, (x, y, w, h, total) in groups[:_CANDIDATES]
    ]
