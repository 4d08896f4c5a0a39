"""The `closed_loop` section of `hftrack bench`: `following` through the installed nodes, in real time."""

from contextlib import ExitStack

import numpy as np

from hftrack_ros.bench.following import DELAYED, JUDGED, tabulate
from hftrack_ros.bench.gimbal import Clip, Gimbal, Link
from hftrack_ros.bench.harness import Plan, Section, over_dds


def measure(plan: Plan) -> Section:
    section = Section("Following over DDS: pixels from the view's centre to the target's")
    with over_dds(section) as ready:
        if ready:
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
