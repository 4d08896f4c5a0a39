"""The `closed_loop` section of `hftrack bench`: `following` through the installed nodes, in real time.

The nodes have no parameters but the first box, so the guide is in use if it has been downloaded. Given one
video, it is flown several times instead, to count how often the camera keeps its target.
"""

from contextlib import ExitStack

import numpy as np

from hftrack_ros.bench.following import DELAYED, JUDGED, add_row, tabulate
from hftrack_ros.bench.gimbal import VIEW, Clip, Gimbal, Link, clips
from hftrack_ros.bench.harness import Plan, Section, over_dds
from hftrack_ros.engines.guide.load import resolve_guide

_RUNS = 5


def measure(plan: Plan) -> Section:
    section = Section(f"Following over DDS, guide {resolve_guide('auto')}: pixels off the view's centre")
    with over_dds(section) as ready:
        if ready and plan.videos and len(chosen := clips(plan.videos)) == 1:
            runs = [_run(chosen[0], Link()) for _ in range(_RUNS)]
            for errors in runs:
                add_row(section, Link(), chosen[0].name, errors)
            kept = sum(bool(np.nanmax(errors) < min(VIEW) / 2) for errors in runs)
            section.at_least("runs in which the target never left the view", kept, _RUNS)
        elif ready:
            tabulate(section, plan, [*JUDGED, DELAYED[0]], _run)
    return section


def _run(clip: Clip, link: Link) -> np.ndarray:
    from hftrack_ros.bench.gimbal_node import GimbalNode
    from hftrack_ros.bench.processes import running

    gimbal, quiet = Gimbal(clip), ("--log-level", "error")
    with ExitStack() as stack:
        nodes = [
            stack.enter_context(running("tracker_node", {"initial_box": gimbal.box()}, quiet)),
            stack.enter_context(running("follow_node", {}, quiet)),
        ]
        node = GimbalNode(gimbal, link, nodes)
        stack.callback(node.destroy_node)
        return node.fly()
