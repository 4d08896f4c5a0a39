"""Which measurement belongs to which track. One object has one id."""

from collections.abc import Mapping
from typing import TypeVar

from hftrack_ros.core.boxes import overlap
from hftrack_ros.tracking.measurement import Measurement

K = TypeVar("K")
Offer = tuple[float, Measurement]  # with its log-likelihood for one track

SAME_OBJECT = 0.5  # the IoU from which two measurements cannot both be given out
_HOPELESS = -6.0


def associate(offers: Mapping[K, list[Offer]], claims: Mapping[K, float]) -> dict[K, Measurement]:
    """Each track's measurement, if it gets one, from the likeliest pair to the least.

    `claims` are added to the likelihoods: of two tracks that want one object, the surer one should get it.
    """
    pairs = [
        (likelihood + claims[key], key, found)
        for key, own in offers.items()
        for likelihood, found in own
        if likelihood >= _HOPELESS
    ]
    chosen: dict[K, Measurement] = {}
    for _, key, found in sorted(pairs, key=lambda pair: -pair[0]):
        if key not in chosen and all(overlap(found.box, each.box) < SAME_OBJECT for each in chosen.values()):
            chosen[key] = found
    return chosen
