"""Turns one look's score map and boxes into the one box to believe."""

from typing import NamedTuple

import numpy as np

from hftrack_ros.tracking.target import Region

SPREAD = 0.25  # of the crop's side: how far from where it is expected a target may well be
AGREEMENT = 0.6  # IoU from which another cell's box is the same answer


class Sighting(NamedTuple):
    """The best box of one look, as centre and size in source pixels."""

    centre: np.ndarray
    size: np.ndarray
    score: float
    rival: float  # the best score of a box that is elsewhere
    region: Region
    scores: np.ndarray
    query: np.ndarray


def sight(
    region: Region, expected: np.ndarray | None, scores: np.ndarray, boxes: np.ndarray, query: np.ndarray
) -> Sighting:
    """Prefers boxes near the `expected` centre, if there is one, and averages those that agree with the best."""
    flat, boxes = scores.ravel(), boxes.reshape(-1, 4).astype(np.float64)
    centres, sizes = boxes[:, :2] * region.side + region[:2], boxes[:, 2:] * region.side + 1e-6
    ranks = flat
    if expected is not None:
        ranks = flat * np.exp(-0.5 * np.square((centres - expected) / (SPREAD * region.side)).sum(1))
    best = ranks.argmax()
    reach = (sizes + sizes[best]) / 2 - np.abs(centres - centres[best])
    shared = np.minimum(reach, np.minimum(sizes, sizes[best])).clip(0).prod(1)
    overlaps = shared / (sizes.prod(1) + sizes[best].prod() - shared)
    votes = np.square(flat, dtype=np.float64) * (overlaps > AGREEMENT)
    votes[best] += 1e-12
    votes /= votes.sum()
    score, rival = (float(flat[which].max(initial=0)) for which in (overlaps > AGREEMENT, overlaps < 0.2))
    return Sighting(votes @ centres, votes @ sizes, score, rival, region, scores, query)
