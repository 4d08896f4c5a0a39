"""Every tuned number of the tracker. `hftrack eval --set motion.gate=0.3` changes one.

Durations are in seconds. A size is the square root of a box's area, and an offset is a distance in the box's
own widths and heights. Costs are negative natural logarithms, so a cost of 0.7 halves a score.
"""

from dataclasses import dataclass, field

from hftrack_ros.core.camera_motion import CameraMotionConfig
from hftrack_ros.tracking.health import HealthConfig
from hftrack_ros.tracking.sources.events.config import EventsConfig

FRAME = 1 / 30  # seconds between frames that have no stamps, and the unit of `Settings.lost_frames`
TICK = 1e-3  # stamps are rounded, so a timer that lacks less than this has run out


@dataclass(frozen=True)
class MotionConfig:
    """The Kalman filter, and what a measurement's place costs."""

    position_noise: float = 0.04  # sizes
    first_speed: float = 8.0  # sizes a second that a new target may well have
    # The velocity's random walk, in sizes a second after one second. It adapts to the target.
    first_acceleration: float = 3.0
    least_acceleration: float = 0.4
    agility_rate: float = 0.1  # how fast it adapts
    weak_noise: float = 3.0  # how much rougher a measurement is with no score than with the usual one
    coast_time: float = 0.7  # after this long without a measurement, a prediction slows down
    size_rate: float = 0.45  # how far the size moves towards a measurement of quality 1

    gate: float = 0.25  # the offset that costs little even when the prediction is sharp
    motion_weight: float = 0.6
    far_cost: float = 3.0  # of turning up anywhere
    exit_time: float = 0.2  # a target has left if its course reaches the border this soon after it is missed
    border_time: float = 3.0  # for this long at the border, a target's look is not learned
    leap: float = 0.8  # the offset past which a box has left the object that it was on


@dataclass(frozen=True)
class TrustConfig:
    """When a box is sure enough to learn from, and how long the confidence remembers trouble."""

    firm_score: float = 0.35  # a measurement under it is weak
    sure_score: float = 0.42
    colour_jump: float = 0.15  # a change of colour past it delays learning
    found_shortfall: float = 0.07  # how far under the usual score a target that turns up elsewhere may be
    probation_time: float = 1.0  # how long such a find must last
    stranger: float = 0.6  # from this much of the cue `stranger`, nothing is learned
    entry_speed: float = 0.15  # image heights a second by which a target may come in before it is found
    new_scene: float = 0.25  # a change of the whole frame's colours past which every place is elsewhere
    brief_time: float = 0.15  # of the quick means, and of a gap that does not count
    usual_time: float = 1.5  # of the usual score, colours and speed
    fade_time: float = 3.0  # of the memory of a gap, a leap or a crossing


@dataclass(frozen=True)
class MatcherConfig:
    """The network's candidates, its templates, and the frames that it is spared."""

    least_score: float = 0.015  # of a candidate
    same_box: float = 0.6  # the IoU from which two boxes are on one object
    apart: float = 0.2  # the IoU under which they are on two
    colour_weight: float = 5.0  # what a leap costs for each unit by which its colours jump
    first_share: float = 0.7  # the first template alone gives the box if it keeps this much of the score
    renew_time: float = 1 / 3  # between recent templates
    colour_rate: float = 0.3  # how far the remembered colours move with each
    lookalike_share: float = 0.8  # of a find's score, that something beside the target must have had
    carry_beside: float = 0.1  # a box is not carried beside a candidate that scores more
    carry_time: float = 0.05  # the network looks again in the frame after this long without it
    carry_correlation: float = 0.8  # of its pixels, that carrying a box needs


@dataclass(frozen=True)
class SearchConfig:
    """The search for a missing target."""

    rate: float = 30.0  # passes through the network a second
    idle_rate: float = 4.0  # the same while the box is firm, but not sure
    wide: float = 1.9  # a sweeping crop's side over a following crop's
    spread: float = 5.0  # how fast the sweep widens, in such sides a second
    lead_score: float = 0.12  # from which what a wide crop shows gets a close one
    common_colour: float = 8.0  # a colour counts half if the target has this many times the frame's share
    plain_detail: float = 1.5  # grey levels under which the ground is plain
    lone_share: float = 3.0  # how many times the detail around it a lone object has


@dataclass(frozen=True)
class GuideConfig:
    """When the guide looks, what it remembers, and when it overrules the matcher."""

    lag: float = 0.1  # offline, from a look to its answer; also the least time between looks
    rest: float = 0.16  # between looks at a target while all is well
    crop_factor: float = 3.0  # sizes across a crop
    least_side: float = 90.0  # pixels across it
    memories: int = 3  # recent ones, beside the first
    # An answer is good from this quality and presence. Any other video's crop gets a presence of about 0.8.
    good_quality: float = 0.5
    good_presence: float = 0.97
    kept_quality: float = 0.6  # the same two for an answer to be remembered
    kept_presence: float = 0.9
    steady: float = 0.6  # a mask counts less if its shape overlaps the usual one by less than this
    shape_rate: float = 0.4  # how far that shape moves with each mask
    agreement: float = 0.45  # the IoU from which the guide's box and the track's are the same
    inside: float = 0.7  # they are still on one object if this share of one lies in the other
    box_share: float = 0.35  # the guide's share in the box where they are the same
    vetoes: int = 30  # answers in a row without the target, for which the track learns nothing
    probation: int = 5  # good answers in a row, after which a guide that had lost it is believed again
    stale_time: float = 0.7  # after it an answer no longer counts for the confidence


@dataclass(frozen=True)
class TrackingConfig:
    """One section for each part of the tracker."""

    camera: CameraMotionConfig = field(default_factory=CameraMotionConfig)
    motion: MotionConfig = field(default_factory=MotionConfig)
    trust: TrustConfig = field(default_factory=TrustConfig)
    matcher: MatcherConfig = field(default_factory=MatcherConfig)
    search: SearchConfig = field(default_factory=SearchConfig)
    guide: GuideConfig = field(default_factory=GuideConfig)
    events: EventsConfig = field(default_factory=EventsConfig)
    health: HealthConfig = field(default_factory=HealthConfig)
