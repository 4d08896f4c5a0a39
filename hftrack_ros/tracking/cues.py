"""What the confidence is worked out from."""

from typing import NamedTuple


class Cues(NamedTuple):
    """A run is the time for which the box has stayed on one object. Usual values are those of sure steps."""

    score: float  # the measurements' quality over the run's last moments
    first_score: float  # the same with the first template alone
    shortfall: float  # how far the score is under its usual level
    colour: float  # how much further than usual the colours are from the target's, from 0 to 1
    first_colour: float
    gap: float  # a logarithm of how long the target was missing before this run. It fades
    leap: float  # a logarithm of how far from the target's course the run began. It fades
    scene: float  # how much the whole frame's colours changed across the gap
    stranger: float  # from 0 to 1: the object was seen beside the target, or cannot have come from its exit
    exit: float
    crossing: float  # how far the score fell beside a look-alike. It fades
    stop: float  # how much slower than usual the object moves against the scene
    resized: float  # against the last sure box, as a logarithm
    age: float
    crowd: float
    dip: float
    guide: float = 0.0  # from -1 to 1: how firmly the guide's newest answer denies or confirms the box
    guide_low: float = 0.0
    guide_quality: float = 0.0
    guide_presence: float = 0.0
    guide_overlap: float = 0.0
    # These choose the confidence's weights, and have none themselves.
    guided: bool = False  # the guide has answered lately
    with_events: bool = False  # events had a part in the box


# Whether a cue speaks for the box or against it. A fit may ignore a cue, but not turn it round.
SIGNS = {
    name: 1 if name in ("score", "first_score", "age") or name.startswith("guide") else -1
    for name in Cues._fields[:-2]
}
