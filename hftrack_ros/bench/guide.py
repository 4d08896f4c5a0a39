"""One look of the guide, beside NanoTrack v3's frame and SAM 2.1 tiny as transformers runs it."""

from importlib.util import find_spec

from hftrack_ros.bench.footage import Footage
from hftrack_ros.bench.harness import Lap, Plan, Section, need_guide, race, timed
from hftrack_ros.bench.looks import BOX, follow_published, published, sample_crops
from hftrack_ros.core.errors import HftrackError
from hftrack_ros.engines.guide.load import SIZES, load_guide
from hftrack_ros.engines.guide.weights import weights_path
from hftrack_ros.evaluation.peers import NANOTRACK_V3, open_peer

RECENT = 3  # memories, beside the first
PUBLISHED_SIZE, PUBLISHED_MEMORIES = 1024, 7
PUBLISHED = "SAM 2.1 tiny in transformers"


def measure(plan: Plan) -> Section:
    section = Section(
        f"Guide: one look with {1 + RECENT} memories, the making of the next included; one thread"
    )
    laps = {name: look(need_guide(name), "cpu") for name in SIZES}
    with section.unless(HftrackError):
        laps[NANOTRACK_V3] = Footage().lap(open_peer(NANOTRACK_V3, plan.peers))
    times = race(laps, 10 * plan.effort)
    if find_spec("transformers") and plan.effort >= 1:
        frames = follow_published(
            published(weights_path(), PUBLISHED_SIZE), *sample_crops(PUBLISHED_SIZE, PUBLISHED_MEMORIES + 1)
        )
        times[PUBLISHED] = [timed(next, frames) for _ in range(PUBLISHED_MEMORIES + 1)][
            -1
        ]  # its memory is full
    else:
        section.skipped.append(f"{PUBLISHED}: it needs that package, and an effort of 1 or more")
    for name, seconds in times.items():
        pixels = (SIZES | {PUBLISHED: PUBLISHED_SIZE}).get(name, "")
        section.add(network=name, px=pixels, ms=1e3 * seconds, over_fast=seconds / times["fast"])
    if NANOTRACK_V3 in times:
        section.at_most("fast: one look over NanoTrack v3's frame", times["fast"] / times[NANOTRACK_V3], 19)
    return section


def look(name: str, device: str) -> Lap:
    engine = load_guide(name, device)
    assert engine
    (crop,), corners = sample_crops(engine.size, 1)
    first = engine.prompt(features := engine.encode(crop), corners, BOX)
    memory, pointers = engine.memorise(features, first.logits[0], prompted=True), [first.pointers[0]] * 15

    def work() -> None:
        found = engine.recall(features := engine.encode(crop), [memory], [memory] * RECENT, pointers)
        engine.memorise(features, found.logits[found.qualities.argmax()])

    return lambda: timed(work)
