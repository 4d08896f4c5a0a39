"""Every number of the target logic.

Durations are in seconds. Distances are in target sizes, the square root of a box's area. Costs are negative
natural logarithms, so a cost of 0.7 weighs as much as half the score.
"""

from dataclasses import dataclass

FRAME = 1 / 30  # seconds between frames that have no stamps, and the unit of `Settings.lost_frames`
TICK = 1e-3  # stamps are rounded, so a timer that lacks less than this has run out


@dataclass(frozen=True)
class TrackingConfig:
    # The camera's motion
    least_zoom: float = 0.02  # in one frame, for a box to grow with the picture

    # The filters. An acceleration is the velocity's random walk: sizes a second, after one second.
    position_noise: float = 0.04
    first_speed: float = 8.0  # that a new target may well have
    acceleration: float = 5.0  # of the box in the image
    first_acceleration: float = 3.0  # against the scene; it adapts to the target
    least_acceleration: float = 0.4
    most_acceleration: float = 30.0
    agility_rate: float = 0.1  # how fast it adapts
    most_surprise: float = 6.0  # that one measurement counts for, with 1 as expected
    weak_doubt: float = 3.0  # how much rougher a measurement is with no score than with the usual one
    coast_time: float = 0.7  # after it an uncorrected prediction slows down
    size_rate: float = 0.45  # times the score: how far the size moves to a measurement
    size_limit: float = 1.5  # how far weak measurements may take the size from the sure one

    # Candidates
    cells: int = 24  # of a score map that are read
    candidates: int = 4
    least_score: float = 0.015
    agreement: float = 0.6  # IoU from which two cells give the same box

    # Carrying a sure box to the next frames by its pixels, without the network
    carry_time: float = 0.05  # the network looks again after a frame this long since its last; 0 for always
    carry_limit: float = 0.21  # and in any frame this long since
    carry_cells: int = 20  # across the box
    carry_reach: int = 4  # cells from the prediction
    carry_likeness: float = 0.95  # the correlation that it needs,
    carry_relief: float = 0.2  # and by how much that must fall within reach

    # What counts against a candidate. Offsets are in the box's own widths and heights.
    gate: float = 0.25  # the offset that costs little even when the prediction is sharp
    motion_weight: float = 0.6
    vagueness_weight: float = 0.6  # a prediction that fits everywhere is worth less
    shape_weight: float = 1.0
    shape_cost: float = 0.5  # at most
    colour_weight: float = 1.5
    first_colour_share: float = 0.3  # the rest is the recent colours'
    distractor_cost: float = 2.0
    stop_cost: float = 0.3  # of staying at the last box, against the prediction
    heading_cost: float = 0.5  # of going back to the heading
    far_cost: float = 3.0  # of turning up anywhere, at first
    late_far_cost: float = 0.8  # and once the target has been missing for some `far_time`
    far_time: float = 0.4
    least_likelihood: float = -6.0

    # Leaps
    leap: float = 0.8  # the offset past which a box has left what it was following
    leap_score: float = 0.3  # that it needs for that
    leap_colour_weight: float = 5.0  # of a jump in colour that comes with a leap
    leap_colour: float = 0.25  # a jump past this is another thing
    far_leap: float = 1.5
    far_leap_score: float = 0.45
    heading_reach: float = 2.0  # the offset from the heading past which a leap is on probation
    probation_time: float = 1.5
    jump_cost: float = 0.6  # against a box on probation
    near_cost: float = 0.3  # of a candidate at the heading meanwhile, at most

    # Several targets
    same_object: float = 0.5  # IoU from which two candidates cannot both be given out
    shared_object: float = 0.35  # IoU from which two boxes cannot both be tracking
    claim: float = 1.0  # what a track's confidence adds to its likelihoods
    searchers: int = 2  # more than these share the search budget

    # Distractors
    distractors: int = 6
    distractor_score: float = 0.03
    distractor_time: float = 0.7  # for which an unseen one is kept
    distractor_doubt: float = 2.0  # how much rougher its box is than the target's
    distractor_speed: float = 2.0  # that a new one may well have
    same_distractor: float = 0.25  # IoU
    apart: float = 0.3  # IoU under which two boxes are on different things
    suspect_score: float = 0.4  # from which a find elsewhere is checked in the kept frame
    same_place: float = 0.6
    same_score: float = 0.7  # the share of its score that the place must have had then
    kept_places: int = 32

    # Crossings
    crossing: float = 0.15  # IoU with a distractor or another target from which nothing is learned
    crossing_doubt: float = 2.0  # how much rougher a measurement is then
    course_lags: tuple[float, ...] = (0.25, 0.45, 0.7, 1.1, 1.6)  # how long ago the two may have met
    course_history: float = 1.3  # times a lag: the path that must be known
    course_error: float = 0.5  # the offset by which a course may well miss
    course_reach: float = 1.5  # and by which it misses altogether
    course_lead: float = 1.4  # from which the course overrules the network
    swerve: float = 0.5  # the offset from which a box may have slipped onto a passer-by
    stranger_time: float = 0.4  # what has been seen beside the target for this long is not the target
    stranger_reach: float = 1.3  # the offset from its track within which it is known
    rival_colour: float = 0.15  # nor is what matches its colours this much worse
    rival_score: float = 0.45  # or scores less in a pass of its own

    # The search
    search_score: float = 0.35  # under it a measurement is weak
    search_rate: float = 60.0  # passes a second
    idle_search_rate: float = 8.0  # while the score is good, but the box is not sure
    search_burst: float = 6.0  # passes that can be saved up
    search_passes: int = 2  # in one frame
    wide: float = 1.9  # a sweeping look's side over a following look's
    first_reach: float = 0.8  # of the sweep, in such sides
    reach_growth: float = 5.0  # a second
    heading_every: int = 6  # turns
    lead_score: float = 0.12  # from which a wide look's find gets a close one
    revisit_time: float = 0.4
    proposals: int = 8
    proposal_size: float = 6.0  # pixels that a target has in the reduced frame
    proposal_pixels: int = 120_000  # in that frame, at most
    common_colour: float = 8.0  # a colour counts half if the target has this many times the frame's share
    plain_detail: float = 1.5  # grey levels, under which ground is plain
    lone_share: float = 3.0  # times the detail around it: what a lone thing must have,
    lone_detail: float = 3.0  # and this many eighths of a grey level more
    proposal_colour: float = 3.0  # costs of a proposal: its colours' distance,
    proposal_pull: float = 0.3  # and the logarithm of its distance from the heading

    # Templates
    renew_time: float = 1 / 3
    renew_frames: int = 5  # bounds the cost at low frame rates
    renew_score: float = 0.42
    renew_confidence: float = 0.3  # from which a box is sure
    strong_score: float = 0.55  # or from this score, soon after the last sure box;
    renew_colour: float = 0.15  # unless its colours jump by this much,
    renew_patience: float = 0.8  # and have done for less than this
    found_shortfall: float = 0.07  # after a break, how far under the usual score a sure box may be,
    usual_shortfall: float = 0.02  # or whatever its colours,
    weak_shortfall: float = 0.12  # a box further under it must show that it is no clutter:
    proof_leap: float = 0.25  # by coming back on its course, or else
    proof_age: float = 0.7  # by being firm for a moment,
    proof_stop: float = 0.12  # and by moving if the target did
    strange_scene: float = 0.25  # a change of the frame's colours past which only the usual score will do
    found_age: float = 0.95  # once its run has settled this far
    first_share: float = 0.7  # of the last score: the first template alone then gives the box
    colour_rate: float = 0.3

    # The history's time constants and limits
    fast_time: float = 0.15
    pace_time: float = 0.3
    slow_time: float = 0.8
    usual_time: float = 1.5
    long_time: float = 3.0
    drift_time: float = 6.0
    lasting_time: float = 12.0
    crowd_score: float = 0.5  # beside a weaker box, other candidates are as likely to be clutter
    emerge_score: float = 0.3  # in doubt, a score this far over the run's begins a new run
    still_speed: float = 0.5  # sizes a second
    good_score: float = 0.7
    first_usual_score: float = 0.8
    first_share_rate: float = 0.6
    most_first_share: float = 1.2
    furthest: float = 10.0  # leaps count the same from here on
    settled: float = 0.5  # the memory of gaps and leaps under which colours count as usual
    colour_margin: float = 1.5  # times the usual distance: where a jump of colour begins
    border: float = 0.1

    # States
    confirm_time: float = 2 / 30  # of convincing frames, to come back to tracking
    lost_confidence: float = 0.2  # under it a frame counts as without the target
    recover_confidence: float = 0.5  # the same once it is lost
    unbroken_confidence: float = 0.1  # the same in any state, while the box has had no gap or leap
    recover_time: float = 0.1  # of frames over it, to come back from lost to uncertain

    # Poor frames, in grey levels
    black: float = 25.0
    dim: float = 50.0
    white: float = 245.0
    blind_contrast: float = 3.0
    clear_contrast: float = 10.0
    clear_share: float = 0.5  # of the usual sharpness
    smear: float = 0.25  # sizes a frame, from which a target may be blurred in a sharp frame
    second_reach: float = 0.05  # how far a track on the events alone may move a firm box
    hold_patience: float = 0.5  # a target that has been missing for longer is not held in the dark
