"""What the confidence is worked out from."""

from typing import NamedTuple


class Cues(NamedTuple):
    """A run is the time for which the box has stayed on one object. Usual values are those of sure steps."""

    score: float  # the measurements' quality over the run's last moments
    first_score: float  # the same with the first template alone
    shortfall: float  # how far the score is under its usual level
    colour: float  # how far the colours are from those of the first box, from 0 to 1
    stop: float  # how much slower than usual the object moves against the scene, after a dip or a gap
    stranger: float  # from 0 to 1: how well something that was seen beside the target explains the object
    # These five fade while the box is sure.
    gap: float  # a logarithm of how long the target was missing before this run
    leap: float  # a logarithm of how far from the target's course the run began
    exit: float  # the target left by the border while look-alikes were in view
    crowd: float  # there has been another candidate beside it
    crossing: float  # how far the score fell then
    presence: float = 0.0  # the guide's logit that the object in the box is the target
    dissent: float = 0.0  # from 0 to 1: how lately the guide has failed to confirm the box
    # These choose the confidence's weights, and have none themselves.
    guided: bool = False  # the guide has answered lately
    with_events: bool = False  # the box comes from a picture of events
    by_edges: bool = False  # or from following their edges, without the matcher


# Whether a cue speaks for the box or against it. A fit may ignore a cue, but not turn it round.
SIGNS = {name: 1 if name in ("score", "first_score", "presence") else -1 for name in Cues._fields[:-3]}
