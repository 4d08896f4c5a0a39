"""The mean time for a frame of real videos, beside the smallest peer."""

from hftrack_ros.bench.accuracy import compare
from hftrack_ros.bench.harness import Plan, Section, need_guide
from hftrack_ros.evaluation.peers import NANOTRACK_V3
from hftrack_ros.evaluation.runner import TrackerSpec

GOALS = {"none": 0.8, "fast": 6}  # times the peer's


def measure(plan: Plan) -> Section:
    section, specs = Section("Frames: mean CPU ms, with searches and the guide's looks"), []
    for guide in GOALS:
        with section.unless():
            specs.append(
                TrackerSpec(f"wdt-small, guide {guide}", "wdt-small", device="cpu", guide=need_guide(guide))
            )
    compare(section, plan, specs, [NANOTRACK_V3])
    ms = {row["model"]: row["ms"] for row in section.rows}
    for spec in specs if NANOTRACK_V3 in ms else ():
        section.at_most(
            f"{spec.label}: time over NanoTrack v3's", ms[spec.label] / ms[NANOTRACK_V3], GOALS[spec.guide]
        )
    return section
