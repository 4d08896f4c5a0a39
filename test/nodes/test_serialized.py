"""The messages that we pack ourselves, as rclpy reads them."""

import numpy as np
import pytest
from rig import ALWAYS_TRACKING, box_of

# isort: split
from geometry_msgs.msg import PoseStamped
from hftrack_ros.msg import EstimateArray, TargetArray
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import Image

from hftrack_ros import Box, Estimate, State, Target
from hftrack_ros.following.guidance import Guidance, Sighting, Source
from hftrack_ros.nodes.estimate_messages import read_guidance
from hftrack_ros.nodes.messages import nanoseconds
from hftrack_ros.nodes.serialized import estimates_message, pose_message, targets_message
from hftrack_ros.tracking.motion import Motion

STAMP = 1_700_000_000_123_456_789


@pytest.mark.parametrize("seed", range(12))
def test_any_targets_and_frame_id_come_back_whole(seed):
    random, frame_id, ids = np.random.default_rng(seed), "caméra_optique"[:seed], range(1, seed % 4 + 1)

    def perhaps(*shape):
        return random.normal(size=shape or None) if random.random() < 0.7 else None

    states = [list(State)[random.integers(3)] for _ in ids]
    boxes, motions = [Box(*random.random(4)) for _ in ids], [Motion(0, *random.random(7)) for _ in ids]
    rays = [perhaps(3) for _ in ids]
    targets = [
        Target(*each[:2], 0.25, each[2], motion=each[3])
        for each in zip(ids, boxes, states, motions, strict=True)
    ]
    message = deserialize_message(targets_message(STAMP, frame_id, targets, rays, seed > 8), TargetArray)
    assert (nanoseconds(message.header.stamp), message.header.frame_id) == (STAMP, frame_id)
    for each, target, ray in zip(message.targets, targets, rays, strict=True):
        assert (each.id, Box(*box_of(each)), each.score, each.state) == (
            target.id,
            target.box,
            0.25,
            target.state,
        )
        assert (each.vx, each.vy, each.bearing_valid, each.stale) == (
            *target.velocity,
            ray is not None,
            seed > 8,
        )
        assert each.bearing.y == (0 if ray is None else ray[1])

    estimates = [Estimate(each.id, each.box, each.state, 1.0, each.motion, False) for each in targets]
    sightings = [
        Sighting(id, state, 0.5, ray, None if ray is None else 2 * ray, perhaps(3), perhaps(), False, 0.75)
        for id, state, ray in zip(ids, states, rays, strict=True)
    ]
    guidance = Guidance(STAMP, sightings, list(Source)[seed % 3], random.random(3), STAMP - 10**7)
    message = deserialize_message(estimates_message(frame_id, estimates, guidance), EstimateArray)
    np.testing.assert_equal(read_guidance(message), guidance)
    for each, box, motion in zip(message.estimates, boxes, motions, strict=True):
        assert (*box_of(each), each.vx, each.vy) == (*box, motion.vx, motion.vy)
        place, both, speed = motion[5:]
        assert (each.covariance.reshape(4, 4) == np.kron([[place, both], [both, speed]], np.eye(2))).all()

    pose = deserialize_message(pose_message(STAMP, frame_id, np.array([1.0, 2, 3])), PoseStamped)
    assert (pose.header.frame_id, pose.pose.position.z, pose.pose.orientation.w) == (frame_id, 3, 1)


def test_without_the_guide_the_node_says_what_to_run(rig):
    rig.tracker()
    rig.says("guide", "hftrack download")
    assert "hftrack download" in rig.log


def test_with_the_guide_the_mask_has_the_targets_id_under_its_frames_header(guide_ready, rig, scene, frames):
    x, y, w, h = scene.boxes[0].tolist()
    rig.tracker(initial_box=[x, y, w, h], **ALWAYS_TRACKING)
    masks = rig.listen(Image, "tracker/mask", 2)
    rig.wait(lambda: masks and any(masks[-1].data), lambda: rig.show(frames[0]))
    mask = masks[-1]
    assert (mask.encoding, mask.width, mask.height) == ("mono16", *scene.size)
    assert mask.header == rig.answer(nanoseconds(mask.header.stamp)).header
    labels = np.frombuffer(mask.data, "<u2").reshape(mask.height, mask.width)
    assert set(np.unique(labels)) == {0, 1}
    assert np.argwhere(labels).mean(0) == pytest.approx((y + h / 2, x + w / 2), abs=max(w, h) / 4)
    assert rig.status("guide")["guide"] == "fast" and "the fast guide" in rig.log
