"""A simulated robot around the real nodes, each of whose sensors can be spoiled."""

import math
import time
from collections import deque
from dataclasses import replace

import cv2
import numpy as np
from rig import Rig

# isort: split
from dvs_msgs.msg import EventArray
from geometry_msgs.msg import PoseStamped, Twist
from hftrack_ros.msg import EstimateArray
from hftrack_ros.srv import SetTarget
from rclpy.serialization import serialize_message
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, Image, Imu
from vision_msgs.msg import Detection2DArray

from hftrack_ros.engines.export.scenes import leaves
from hftrack_ros.events.codecs import event_array
from hftrack_ros.events.simulator import Simulator
from hftrack_ros.events.types import SECOND, Events
from hftrack_ros.events.wire import WireWriter
from hftrack_ros.nodes.messages import time_message

SIZE, FOCAL, SIDE, RATE = (160, 120), 400.0, 28, 30
TYPES = {"image": Image, "events": EventArray, "imu": Imu, "depth": Image, "camera_info": CameraInfo}
WAYS = ("stopped", "frozen", "black", "noise", "NaN", "wrong units", "wrong axes", "late")
SILENT = {(name, way) for name in ("image", "events") for way in ("stopped", "NaN", "wrong units")}
LATE = 2 * SECOND


class Robot:
    """It pans after a target that walks around it, always 3 m away, at a changing pace.

    Its time is simulated, and waits for the tracker, so that a busy machine only slows it down.
    """

    def __init__(self, rig: Rig, inputs, seed=0):
        self.rig, self.inputs, self.random, self.spoiled = rig, inputs, np.random.default_rng(seed), {}
        self._wall = cv2.resize(cv2.cvtColor(leaves(self.random), cv2.COLOR_BGR2GRAY), (480, 270)) // 3 + 70
        self._patch = cv2.resize(self.random.integers(0, 256, (4, 4), np.uint8), (SIDE, SIDE))
        self._publishers = {name: rig.publisher(TYPES[name], name, 10) for name in inputs}
        self.commands, self.poses = rig.listen(Twist, "cmd_vel", 1), rig.listen(PoseStamped, "tracker/pose")
        self.estimates = rig.listen(EstimateArray, "tracker/estimates", 1)
        self.detections = rig.listen(Detection2DArray, "tracker/detections")
        self._clock = rig.publisher(Clock, "/clock", 10)
        self._past = {name: deque(maxlen=2 * RATE) for name in inputs}
        self._simulator, self._answered = Simulator(), False
        self._frame, self._stamp = 0, 1000 * SECOND
        self._target, self._aim, self._rates = np.zeros(2), np.zeros(2), np.zeros(2)  # right and down
        self.imu_frame, self.imu_axes, self.walks = "imu", np.eye(3), True

    @property
    def error(self):
        """Pixels from the view's centre to the target's."""
        return FOCAL * math.dist(self._target, self._aim)

    @property
    def turns(self):
        return bool(self.commands and (self.commands[-1].angular.y or self.commands[-1].angular.z))

    @property
    def drives(self):
        return bool(self.commands and self.commands[-1].linear.x)

    def follow(self, ready=lambda: True):
        """Mends every sensor, and chooses the target anew until the robot follows it."""
        self.spoiled = {}
        client = self.rig.node.create_client(SetTarget, "tracker/set_target")
        self.rig.wait(client.service_is_ready)
        for _ in range(20):
            for _ in range(3):
                self._aim = self._target.copy()
                self.step(steer=False)
            (x, y), side = np.subtract(SIZE, SIDE) / 2, float(SIDE)
            chosen = client.call_async(SetTarget.Request(x=x, y=y, w=side, h=side))
            while not chosen.done():
                self.step(steer=False)
            for frame in range(3 * RATE):
                self.step()
                states = [each.state for each in self.rig.results[-1].targets]
                if frame >= 8 and states == ["tracking"] and self.turns and self.error < SIDE and ready():
                    self.rig.node.destroy_client(client)
                    return
        raise AssertionError(f"the robot does not follow; the nodes said:\n{self.rig.log}")

    def step(self, steer=True):
        """One frame. Unless it may `steer`, the camera is held on the target."""
        self._frame += 1
        pace = 0.25 + 0.2 * math.sin(math.tau * 1.5 * self._frame / RATE), 0
        self._target = self._target + np.multiply(pace, self.walks / RATE)
        told = self.commands[-1].angular if self.commands else Twist().angular
        wanted = np.array((-told.z, told.y)) if steer else np.multiply(pace, self.walks)
        self._rates = self._rates + (wanted - self._rates) * (0.6 if steer else 1)
        self._aim = self._aim + self._rates / RATE
        then, self._stamp, answers = self._stamp, self._stamp + SECOND // RATE, len(self.rig.results)
        began = time.monotonic()
        self._clock.publish(Clock(clock=time_message(self._stamp)))
        image = self._view(self._wall, self._patch)
        for name, publisher in self._publishers.items():
            for message in getattr(self, f"_{name}")(image, then, self.spoiled.get(name)):
                publisher.publish(message)
        self._answered &= not self.spoiled.items() & SILENT
        while True:
            awaited = self._answered and len(self.rig.results) == answers
            if (left := began + (1.0 if awaited else 1 / RATE) - time.monotonic()) <= 0:
                break
            self.rig.spin(left)
        self._answered = len(self.rig.results) > answers

    def _view(self, wall, patch):
        left, top = FOCAL * self._aim
        flags = {"flags": cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, "borderMode": cv2.BORDER_REFLECT}
        view = cv2.warpAffine(wall, np.array([[1, 0, left % 960], [0, 1, top % 540]]), SIZE, **flags)
        x, y = FOCAL * (self._target - self._aim) + np.subtract(SIZE, SIDE) / 2
        place = np.array([[1, 0, x], [0, 1, y]])
        return cv2.warpAffine(patch, place, SIZE, view, borderMode=cv2.BORDER_TRANSPARENT)

    def _timed(self, name, reading, way):
        """The reading that is sent, and its stamp. What a sensor that is frozen or late sends is old."""
        past = self._past[name]
        if way != "frozen":
            past.append(reading)
        return past[0 if way == "late" else -1], self._stamp - LATE * (way == "late")

    def _picture(self, name, pixels, way, encoding):
        pixels, stamp = self._timed(name, pixels, way)
        if way == "frozen" and name == "image":  # and compressed anew each time
            quality = [cv2.IMWRITE_JPEG_QUALITY, int(self.random.integers(70, 95))]
            pixels = cv2.imdecode(cv2.imencode(".jpg", pixels, quality)[1], cv2.IMREAD_GRAYSCALE)
        if way == "NaN":
            pixels, encoding = np.full(pixels.shape, np.nan, np.float32), "32FC1"
        if way == "noise":
            pixels = self.random.uniform(0, 255 if name == "image" else 10, pixels.shape).astype(pixels.dtype)
        pixels = np.ascontiguousarray({"black": 0 * pixels, "wrong axes": pixels.T}.get(way, pixels))
        writer = WireWriter(stamp, "optical").number("I", len(pixels)).number("I", pixels.shape[1])
        writer.text(encoding).number("B", 0).number("I", pixels.strides[0])
        return [] if way == "stopped" else [writer.finish(pixels.nbytes, pixels.tobytes())]

    def _image(self, image, _, way):
        return self._picture("image", image, way, "bgr8" if way == "wrong units" else "mono8")

    def _depth(self, _, __, way):
        metres = self._view(4 + self._wall / np.float32(100), np.full((SIDE, SIDE), 3, np.float32))
        return self._picture("depth", metres * (1000 if way == "wrong units" else 1), way, "32FC1")

    def _imu(self, _, then, way):
        right, down = self._rates
        rates, stamp = self._timed("imu", self.imu_axes @ (0, down, -right), way)
        rates = {
            "black": 0 * rates,
            "noise": self.random.normal(0, 0.5, 3),
            "NaN": math.nan * rates,
            "wrong units": np.degrees(rates),
            "wrong axes": np.roll(rates, 2),
        }.get(way, rates)
        message = Imu()
        message.header.frame_id, gyro = self.imu_frame, message.angular_velocity
        gyro.x, gyro.y, gyro.z = rates.tolist()
        for back in () if way == "stopped" else (self._stamp - then - 1000, 0):
            message.header.stamp = time_message(stamp - back)
            yield serialize_message(message)

    def _camera_info(self, _, __, way):
        k = np.array([[FOCAL, 0, SIZE[0] / 2 - 0.5], [0, FOCAL, SIZE[1] / 2 - 0.5], [0, 0, 1]])
        k = {
            "black": 0 * k,
            "noise": self.random.uniform(-1e4, 1e4, (3, 3)),
            "NaN": math.nan * k,
            "wrong units": k * [[0.01, 1, 1], [1, 0.01, 1], [1, 1, 1]],
            "wrong axes": k.T,
        }.get(way, k)
        return [] if way == "stopped" else [CameraInfo(width=SIZE[0], height=SIZE[1], k=k.ravel())]

    def _events(self, image, then, way):
        events, stamp = self._timed("events", self._simulator.step(image, self._stamp), way)
        if way in ("black", "noise"):  # a covered lens gives 0.1 events a second in each pixel
            count = self.random.poisson(math.prod(SIZE) / RATE * (0.1 if way == "black" else 20))
            events = Events(*(self.random.integers(0, most, count) for most in (1, *SIZE, 2)))
        if way in ("frozen", "black", "noise", "late"):
            times = np.linspace(stamp - (self._stamp - then), stamp, len(events), endpoint=False, dtype=int)
            events = Events(times, events.x, events.y, events.p)
        if way == "wrong units":
            events = replace(events, x=1000 + 10 * events.x, y=10 * events.y)
        if way == "wrong axes":
            events = replace(events, x=events.y, y=events.x)
        message = event_array.encode(events, SIZE[:: -1 if way == "wrong axes" else 1], stamp, "optical")
        return {"stopped": [], "NaN": [message[: len(message) // 8 * 4]]}.get(way, [message])
