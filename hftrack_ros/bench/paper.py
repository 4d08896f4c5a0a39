"""The paper-size models on the CPU."""

from hftrack_ros.bench.footage import Footage
from hftrack_ros.bench.harness import PAPER_SIZE, Plan, Section, race
from hftrack_ros.bench.networks import Steady, network_of
from hftrack_ros.engines.base import Engine
from hftrack_ros.engines.export.build import build
from hftrack_ros.engines.int8.engine import Int8Engine
from hftrack_ros.engines.plain import PlainEngine
from hftrack_ros.tracking.tracker import Tracker


def measure(plan: Plan) -> Section:
    section = Section("Paper-size models: one update, one thread; weights that do not ship are made up")
    footage = Footage()
    for name in plan.models or PAPER_SIZE:
        network = network_of(name)
        graphs = build(network, scene_count=1)  # ranges do not change the time
        engines: dict[str, Engine] = {
            "ours": Int8Engine(network.config, graphs),
            "plain": PlainEngine(network),
        }
        laps = {key: footage.lap(Tracker(Steady(each)), 1) for key, each in engines.items()}
        times = race(laps, 5 * plan.effort)
        gain = times["plain"] / times["ours"]
        section.add(model=name, float32_ms=1e3 * times["plain"], int8_ms=1e3 * times["ours"], gain=gain)
        if name in PAPER_SIZE:
            section.at_least(f"{name}: rate over plain float32's", gain, 2.5)
    return section
