"""player_node and `hftrack play`: any recording as ROS topics, for machines without rosbag2."""

import time

from pydantic import Field
from rclpy.node import Node
from rclpy.parameter import Parameter

from hftrack_ros.core.config import Strict
from hftrack_ros.core.errors import HftrackError
from hftrack_ros.nodes.inputs import info_topics
from hftrack_ros.nodes.parameters import Parameters
from hftrack_ros.nodes.pause import Pause, PauseOptions
from hftrack_ros.nodes.playback import Playback
from hftrack_ros.recordings.bag import Bag
from hftrack_ros.recordings.base import Recording
from hftrack_ros.recordings.reader import open_recording
from hftrack_ros.recordings.span import check_span

_LOOP_PAUSE = 0.2  # seconds, so that one pass's last frame gets its events before the next pass's arrive


class PlayerOptions(Strict):
    bag: str = Field(description="Any recording that `hftrack track` reads.")
    image_topic: str = Field("", description="The bag's image topic, if it has several.")
    events_topic: str = Field("", description="The bag's event topic, if it has several.")
    camera_info_topic: str = Field("", description="The bag's CameraInfo topic, if not beside the image's.")
    imu_topic: str = Field("", description="The bag's Imu topic, if not /imu.")
    depth_topic: str = Field("", description="The bag's depth image topic, if not /depth.")
    detections_topic: str = Field("", description="The bag's topic of detections, if not /detections.")
    events_only: bool = Field(False, description="Leave out the frames.")
    rate: float = Field(1.0, ge=0.001, le=1000.0, description="Speed, as a multiple of the recording's.")
    loop: bool = Field(False, description="Start again at the end.")
    start: float = Field(0.0, ge=0.0, description="Begin this many seconds after the first frame or event.")
    end: float = Field(0.0, ge=0.0, description="Stop this many seconds after it; 0 plays to the end.")
    time_unit: str = Field("", description="The unit of a file's times, as for `hftrack track --time-unit`.")


def play(playback: Playback, recording: Recording, options: PlayerOptions) -> None:
    with playback.delivering():
        while True:
            playback.play(recording.messages(options.start, options.end or None), options.rate)
            if not options.loop:
                return
            time.sleep(_LOOP_PAUSE)


def play_all(recording: Recording, options: PlayerOptions, clock: bool, wait: bool, paused: bool) -> None:
    """Play every topic under its own name."""
    node = Node("player", parameter_overrides=[Parameter("paused", value=paused)])
    pause = Pause(node, Parameters(node, [PauseOptions]))
    playback = Playback(node, recording.topics, clock=clock, is_paused=pause)
    with pause.on_space_bar():
        playback.wait_for_subscribers(for_images=wait)
        play(playback, recording, options)


def tracker_names(recording: Recording, options: PlayerOptions) -> dict[str, str]:
    """The tracker's names for the recording's topics."""
    if not isinstance(recording, Bag):
        names = {topic.name: topic.name.lstrip("/") for topic in recording.topics}
        return {topic: name for topic, name in names.items() if name == "events" or not options.events_only}
    names = {}
    if recording.has_events or options.events_only:
        names[recording.events_topic().name] = "events"
    if recording.has_frames and not options.events_only:
        names[recording.image_topic().name] = "image"
    if not names:
        raise HftrackError(f"{recording.path}: has no frames or events to track in")
    others: dict[str, str] = {}
    held = {"/" + topic.name.lstrip("/"): topic.name for topic in recording.topics}
    for name in "imu", "depth", "detections", "camera_info":
        named = getattr(options, f"{name}_topic")
        wanted = info_topics([*names][-1]) if name == "camera_info" else [name]
        wanted = ["/" + each.lstrip("/") for each in ([named] if named else wanted)]
        if found := next((held[each] for each in wanted if each in held), None):
            others[found] = name
    return names | others


def run() -> None:
    """Play only the camera's topics, to the tracker's inputs, once it listens."""
    node = Node("player")
    parameters = Parameters(node, [PlayerOptions, PauseOptions])
    options = parameters.fixed(PlayerOptions)
    check_span(options.start, options.end or None)
    recording = open_recording(
        options.bag, options.image_topic, options.events_topic, time_unit=options.time_unit
    )
    names = tracker_names(recording, options)
    if not names:
        raise HftrackError(f"{recording.path}: has no events")
    topics = [topic for topic in recording.topics if topic.name in names]
    playback = Playback(
        node, topics, names, node.get_parameter("use_sim_time").value, Pause(node, parameters)
    )
    playback.wait_for_subscribers(for_images=True, or_events=True)
    play(playback, recording, options)
