"""The installed tracker node, fed over DDS at 30 frames a second."""

import time
from collections import Counter
from typing import Any

import numpy as np

from hftrack_ros.bench.harness import Plan, Section, need_guide, over_dds
from hftrack_ros.bench.packets import EVENT_PACKET
from hftrack_ros.bench.stages import Case
from hftrack_ros.core.errors import HftrackError
from hftrack_ros.recordings.base import Topic
from hftrack_ros.recordings.images import IMAGE

SETTLE = 15  # frames
ONE, EVENTS, EIGHT = Case("720p", 0), Case("720p", 1), Case("720p", 0, targets=8)
OTHERS = [
    Case("346x260", 1),
    Case("1080p", 1),
    Case("720p", 10),
    Case("720p", 50),
    Case("720p", 1, lost=True),
]


def measure(plan: Plan) -> Section:
    section = Section("Topics: ms to the boxes, from the image's arrival in the node and from its publisher")
    runs: list[tuple[Case, dict[str, Any]]] = [(each, {"guide": "fast"}) for each in (ONE, EVENTS, EIGHT)]
    runs += [(each, {}) for each in (ONE, EVENTS, EIGHT, EIGHT._replace(rigid=True), *OTHERS)]
    runs += [(ONE, {"model": "hftrack-small"}), (EVENTS, {"watch": "overlay/image"})]
    with over_dds(section) as ready:
        for case, changes in runs if ready else ():
            with section.unless():
                guided = "guide" in changes
                row = run_node(case, (150 if guided else 45) * plan.effort, **changes)
                section.add(**case.row() | changes | row)
                name = f"{case.model}, {case.targets} target(s) at 720p, {'with' if guided else 'no'} guide"
                if guided:
                    section.at_least(
                        f"{name}: percent answered", row["answered_percent"], 99 if case == EIGHT else 100
                    )
                if guided and case != EIGHT:
                    section.at_most(f"{name}: median in the node", row["in_node"], 6)
                if (guided and not case.rate) or (case in (ONE, EVENTS) and not changes):
                    section.at_most(
                        f"{name}: MB, less DDS's segments", row["peak_mb"], 600 if guided else 250
                    )
    return section


def run_node(
    case: Case, frames: float, watch: str = "", click: bool = False, **changes: Any
) -> dict[str, Any]:
    """Times 30 frames and `frames` more. `watch` is a topic of images to subscribe to."""
    from sensor_msgs.msg import Image

    from hftrack_ros.bench.probe import probed_tracker
    from hftrack_ros.bench.processes import peak_megabytes
    from hftrack_ros.srv import SetTarget

    footage, count, watched, row = case.footage(), SETTLE + 30 + round(frames), list[int](), {}
    packets = [case.packets(index) for index in range(count)]
    topics = [Topic("image", IMAGE), *([Topic("events", EVENT_PACKET)] if case.rate else [])]
    parameters = {"model": case.model, "device": "cpu", "guide": "none", **changes}
    parameters["initial_box"] = [float(value) for box in footage.boxes for value in box]
    overlay = ["overlay_node"] if watch.startswith("overlay") else []
    need_guide(parameters["guide"])
    with probed_tracker(parameters, topics, *overlay) as probe:
        if watch:
            probe.create_subscription(Image, watch, lambda data: watched.append(len(data)), 2, raw=True)
            probe.wait(lambda: probe.count_subscribers("tracker/view") or not overlay)
        probe.connect()
        probe.feed(each for index in range(count) for each in (*packets[index], case.image(footage, index)))
        if click:  # on the last frame
            client, (x, y) = probe.create_client(SetTarget, "tracker/set_target"), footage.centre
            probe.wait(client.service_is_ready)
            began, reply = time.perf_counter(), client.call_async(SetTarget.Request(x=x, y=y))
            probe.wait(reply.done)
            if not reply.result().success:
                raise HftrackError(f"the node refused a click: {reply.result().message}")
            row["click_ms"] = 1e3 * (time.perf_counter() - began)
        memory = peak_megabytes(probe.children[0])
    answers = [each for each in probe.answers if each.stamp >= case.image_stamp(SETTLE)]
    if not answers or (watch and not watched):
        raise HftrackError(
            f"the node gave no {watch or 'answer'} at {case.size}; see docs/troubleshooting.md"
        )
    usual, slow = 1e3 * np.percentile([each.latency for each in answers], [50, 95])
    return row | {
        "state": Counter(target.state for each in answers for target in each.targets).most_common(1)[0][0],
        "network": probe.reported("tracking", "network_ms"),
        "in_node": probe.reported("tracking", "latency_ms"),
        "round_trip": usual,
        "round_trip_95": slow,
        "answered_percent": 100 * len(answers) / (count - SETTLE),
        "peak_mb": memory,
    }
