"""The shipped models beside the peers, through Python."""

from hftrack_ros.bench.footage import Footage
from hftrack_ros.bench.harness import Plan, Section, race
from hftrack_ros.bench.networks import Steady, made_up
from hftrack_ros.core.errors import HftrackError
from hftrack_ros.engines.load import load_reference
from hftrack_ros.engines.plain import PlainEngine
from hftrack_ros.evaluation.peers import NANOTRACK_V3, PEERS, open_peer
from hftrack_ros.models.config import MODELS
from hftrack_ros.models.files import SHIPPED
from hftrack_ros.tracking.tracker import Tracker

OSTRACK = "ostrack-256, plain float32"


def measure(plan: Plan) -> Section:
    section, footage = Section("Trackers: one update at 720p, 1 M events/s, one thread, no guide"), Footage()
    laps = {name: footage.lap(Tracker.load(name, "cpu", guide="none")) for name in SHIPPED}
    laps["wdt-small, rigid target"] = Footage(rigid=True).lap(Tracker.load("wdt-small", "cpu", guide="none"))
    for name in PEERS:
        with section.unless(HftrackError):
            laps[name] = footage.lap(open_peer(name, plan.peers))
    for name in SHIPPED:
        laps[f"{name}, plain float32"] = footage.lap(Tracker(load_reference(name)))
    laps[OSTRACK] = footage.lap(Tracker(Steady(PlainEngine(made_up(MODELS["ostrack-256"])))), frames=1)
    times = race(laps, 12 * plan.effort)
    ours = times["wdt-small"]
    section.rows = [{"tracker": name, "ms": 1e3 * t, "over_wdt_small": t / ours} for name, t in times.items()]
    if NANOTRACK_V3 in times:
        section.at_most("wdt-small: time over NanoTrack v3's", ours / times[NANOTRACK_V3], 0.8)
    if "csrt" in times:
        section.at_least("wdt-small: rate over CSRT's", times["csrt"] / ours, 2)
    section.at_least("wdt-small: rate over plain OSTrack-256's", times[OSTRACK] / ours, 20)
    section.at_most("hftrack-small: time over wdt-small's", times["hftrack-small"] / ours, 1.3)
    return section
