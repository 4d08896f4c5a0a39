"""The other end of a tracker's topics: a camera, a controller and an operator."""

import csv
import itertools
import time
from contextlib import ExitStack

import pytest

pytest.importorskip("hftrack_ros.msg", reason="needs ROS 2 and our messages; `make test` sets them up")
pytest.importorskip("dvs_msgs.msg")
pytest.importorskip("event_camera_msgs.msg")
pytest.importorskip("vision_msgs.msg")

from diagnostic_msgs.msg import DiagnosticArray
from hftrack_ros.msg import TargetArray
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, Image
from vision_msgs.msg import Detection2D, Detection2DArray, ObjectHypothesisWithPose

from hftrack_ros.bench.processes import running
from hftrack_ros.cli.main import main
from hftrack_ros.nodes.messages import nanoseconds, time_message
from hftrack_ros.recordings.images import encode_image

PATIENCE = 180  # seconds; a first start builds the engine, perhaps on a busy machine
PERIOD = 33_000_000
# Whatever the load: track every frame, with all its events, and never call a box stale.
PATIENT = {"skip_frames": False, "event_timeout": 10, "image_timeout": 600, "frame_history": 30}
ALWAYS_TRACKING = {"tracking_score": 0, "found_score": 0, "lost_score": 0}

_numbers = itertools.count()


class Rig(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder, self.namespace = folder, f"/rig{next(_numbers)}"
        self.node, self._executor = Node("rig", namespace=self.namespace), SingleThreadedExecutor()
        self._executor.add_node(self.node)
        self.callback(self.node.destroy_node)
        self.results = self.listen(TargetArray, "tracker/targets")
        self.reports = self.listen(DiagnosticArray, "/diagnostics")
        self._log = self.enter_context((folder / "log.txt").open("a"))
        self.stamp, self.watched, self.camera = 1_700_000_000 * 10**9, [], None

    @property
    def log(self):
        return (self.folder / "log.txt").read_text()

    def start(self, name, parameters=None, arguments=(), ends=False):
        """Run an installed node. Unless it `ends`, its exit fails any wait."""
        arguments = ["-r", f"__ns:={self.namespace}", *arguments]
        process = self.enter_context(
            running(name, parameters or {}, arguments, stdout=self._log, stderr=self._log)
        )
        self.watched += [] if ends else [process]
        return process

    def tracker(self, arguments=(), **parameters):
        """Run tracker_node, and wait until we hear it."""
        process = self.start(
            "tracker_node", {"model": "wdt-small", "device": "cpu", **PATIENT, **parameters}, arguments
        )
        self.wait(lambda: self.node.count_publishers("tracker/targets") and self.status("tracking"))
        return process

    def listen(self, kind, topic, qos=1000, **options):
        heard = []
        self.node.create_subscription(kind, topic, lambda message: heard.append(message), qos, **options)
        return heard

    def publisher(self, kind, topic, qos=100):
        """A publisher that someone has subscribed to."""
        publisher = self.node.create_publisher(kind, topic, qos)
        self.wait(publisher.get_subscription_count)
        return publisher

    def wait(self, condition, meanwhile=None):
        """The condition's first true value. `meanwhile` is called about ten times a second."""
        give_up, last = time.monotonic() + PATIENCE, 0
        while not (value := condition()):
            assert time.monotonic() < give_up, f"timed out; the nodes said:\n{self.log}"
            assert all(each.poll() is None for each in self.watched), f"a node ended:\n{self.log}"
            if meanwhile and time.monotonic() - last > 0.1:
                meanwhile()
                last = time.monotonic()
            self.spin(0.02)
        return value

    def spin(self, seconds):
        self._executor.spin_once(timeout_sec=seconds)

    def call(self, kind, name, **fields):
        client = self.node.create_client(kind, name)
        self.wait(client.service_is_ready)
        future = client.call_async(kind.Request(**fields))
        self.wait(future.done)
        self.node.destroy_client(client)
        return future.result()

    def send(self, image):
        """Publish the next frame."""
        self.camera = self.camera or self.publisher(Image, "image")
        self.stamp += PERIOD
        self.camera.publish(encode_image(image, self.stamp, "optical"))

    def show(self, image):
        """Publish the next frame, and return the tracker's answer to it."""
        self.send(image)
        return self.answer(self.stamp)

    def answer(self, stamp):
        return self.wait(lambda: [m for m in self.results if nanoseconds(m.header.stamp) == stamp])[0]

    def status(self, part):
        """The newest diagnostics of one part, as a dict with its `message` and `level`; empty if none."""
        for report in reversed(self.reports):
            for each in report.status:
                if each.name == f"{self.namespace}/tracker: {part}":
                    return {"message": each.message, "level": each.level} | {
                        v.key: v.value for v in each.values
                    }
        return {}

    def says(self, part, text, meanwhile=None):
        self.wait(lambda: text in self.status(part).get("message", ""), meanwhile)

    def counts(self, part, **totals):
        self.wait(lambda: all(self.status(part).get(key) == str(total) for key, total in totals.items()))


def detections(stamp, *found):
    message = Detection2DArray()
    message.header.stamp = time_message(stamp)
    for (x, y, w, h), name, score in found:
        each = Detection2D(results=[ObjectHypothesisWithPose()])
        each.results[0].hypothesis.class_id, each.results[0].hypothesis.score = name, score
        each.bbox.center.position.x, each.bbox.center.position.y = x + w / 2, y + h / 2
        each.bbox.size_x, each.bbox.size_y = float(w), float(h)
        message.detections.append(each)
    return message


def box_of(target):
    return [target.x, target.y, target.w, target.h]


def rows_of(messages):
    """As `offline_rows`, to the decimals that a CSV holds."""
    return [
        (nanoseconds(message.header.stamp), each.id, *(f"{value:.2f}" for value in box_of(each)), each.state)
        for message in messages
        for each in message.targets
        if not each.stale
    ]


def offline_rows(recording, boxes, folder):
    """What `hftrack track` says: stamp, id, box and state."""
    out = folder / "boxes.csv"
    options = [f"--box={','.join(map(str, box))}" for box in boxes]
    with pytest.raises(SystemExit, match=r"^0$"):
        main(["track", str(recording), *options, "--device", "cpu", "--out", str(out)])
    with out.open() as file:
        return [
            (int(row["stamp"].replace(".", "")), int(row["id"]), *(row[key] for key in "xywh"), row["state"])
            for row in csv.DictReader(file)
        ]


def calibration(scene, **changes):
    fields = {"width": scene.size[0], "height": scene.size[1], "k": scene.camera_matrix.ravel()}
    return CameraInfo(distortion_model="plumb_bob", d=[0.0] * 5, **fields | changes)
