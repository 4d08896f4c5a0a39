"""The tracker and its overlay, with the follower, a recording and rviz if asked.

An argument that is left empty keeps its default, or its value in the parameter file.
"""

import re
from pathlib import Path

from ament_index_python import get_package_share_path
from launch import Action, LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction, Shutdown
from launch.conditions import evaluate_condition_expression
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

PACKAGE = "hftrack_ros"
INPUTS = ("image", "events", "camera_info", "imu", "depth", "detections")
ARGUMENTS = {
    "model": ("", "The name of a shipped model, or the path of a model file"),
    "guide": ("", "fast, best or none; by default fast, once `hftrack download` has been run"),
    "image_topic": ("", "Image or CompressedImage; `image` by default, or the bag's only one"),
    "events_topic": ("", "EventArray or EventPacket; `events` by default, or the bag's only one"),
    "camera_info_topic": ("", "CameraInfo, for bearings; `camera_info` beside the image topic by default"),
    "imu_topic": ("", "Imu, for the camera's rotation; `imu` by default"),
    "depth_topic": ("", "A depth Image registered to the camera's, for range; `depth` by default"),
    "detections_topic": ("", "Detection2DArray or yolo_ros's DetectionArray; `detections` by default"),
    "detection_class": ("", "Start a target on a detection of this class, such as person"),
    "detection_choice": ("", "Which such detection to take: surest (the default) or nearest"),
    "events_only": ("", "true for an event camera with no frames"),
    "estimate_rate": ("", "Messages a second on tracker/estimates"),
    "field_of_view": ("", "The horizontal field of view in degrees, for a camera without CameraInfo"),
    "target_height": ("", "The target's real height in metres, for range without depth"),
    "follow": ("false", "Start follow_node"),
    "cmd_vel_topic": ("", "Where follow_node sends its commands; `cmd_vel` by default"),
    "follow_params_file": ("", "follow_node's parameters"),
    "initial_box": ("", "The target's x,y,w,h in the first frame; x,y,0,0 is the object at that point"),
    "start_on_motion": ("", "true starts a target on each thing that moves"),
    "bag": ("", "A recording to play once the tracker is ready"),
    "start": ("", "Play the recording from this many seconds after its first frame"),
    "end": ("", "Play the recording up to this many seconds after its first frame"),
    "paused": (
        "",
        "true holds the recording's first frame, until the parameter `paused` of /player is false",
    ),
    "time_unit": ("", "The unit of the times in the recording, if it does not say: s, ms, us or ns"),
    "rviz": ("false", "Start rviz2"),
    "rviz_frame": ("camera", "rviz's fixed frame: the image's frame_id, or one that TF connects to it"),
    "params_file": ("", "The tracker's parameters; start from config/tracker.yaml"),
    "namespace": ("", "The namespace of every node"),
    "use_sim_time": ("false", "Follow /clock; a bag then publishes it"),
}


def generate_launch_description() -> LaunchDescription:
    declared = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in ARGUMENTS.items()
    ]
    return LaunchDescription([*declared, OpaqueFunction(function=nodes)])


def nodes(context: LaunchContext) -> list[Action]:
    given = {name: LaunchConfiguration(name).perform(context) for name in ARGUMENTS}

    def is_on(name: str) -> bool:
        return bool(given[name]) and evaluate_condition_expression(context, [LaunchConfiguration(name)])

    def text(name: str) -> ParameterValue:  # or launch would read a file named 2024 as a number
        return ParameterValue(LaunchConfiguration(name), value_type=str)

    def number(name: str) -> ParameterValue:
        return ParameterValue(LaunchConfiguration(name), value_type=float)

    def node(executable: str, *parameters: object, package: str = PACKAGE, **options: object) -> Node:
        clock = [{"use_sim_time": True}] if is_on("use_sim_time") else []
        return Node(
            package=package,
            executable=executable,
            namespace=given["namespace"],
            parameters=[*parameters, *clock],
            output="screen",
            **options,
        )

    parameters = parameter_file(given, "params_file")
    words = "model", "guide", "detection_class", "detection_choice"
    parameters += [{name: text(name)} for name in words if given[name]]
    if given["initial_box"]:
        parameters.append({"initial_box": numbers(given["initial_box"])})
    parameters += [{name: is_on(name)} for name in ("events_only", "start_on_motion") if given[name]]
    parameters += [
        {name: number(name)} for name in ("estimate_rate", "field_of_view", "target_height") if given[name]
    ]

    topics = remappings(given)
    # Only with its name and namespace given do the arguments override every section of params_file.
    tracker = node("tracker_node", *parameters, name="tracker", remappings=topics, on_exit=Shutdown())
    actions = [tracker, node("overlay_node")]
    if is_on("follow"):
        commands = [("cmd_vel", given["cmd_vel_topic"])] if given["cmd_vel_topic"] else []
        actions.append(node("follow_node", *parameter_file(given, "follow_params_file"), remappings=commands))
    if given["bag"]:
        chosen = {name: text(name) for name in ("bag", "time_unit", *(f"{each}_topic" for each in INPUTS))}
        chosen |= {name: is_on(name) for name in ("events_only", "paused")}
        chosen |= {name: number(name) for name in ("start", "end") if given[name]}
        actions.append(node("player_node", chosen, remappings=topics, on_exit=stop_on_failure))
    if is_on("rviz"):
        layout = get_package_share_path(PACKAGE) / "config" / "tracker.rviz"
        actions.append(
            node("rviz2", package="rviz2", arguments=["-d", str(layout), "-f", given["rviz_frame"]])
        )
    return actions


def parameter_file(given: dict[str, str], argument: str) -> list[object]:
    if not given[argument]:
        return []
    file = Path(given[argument]).expanduser()
    if not file.is_file():  # launch would only warn, and run on the defaults
        raise RuntimeError(f"{argument}: there is no file {file}")
    return [file]


def remappings(given: dict[str, str]) -> list[tuple[str, str]]:
    topics = {name: given[f"{name}_topic"] for name in INPUTS}
    # For dv-ros2-wrapper's name the node looks in two places, and a remapping would hide one from it.
    if (
        topics["image"]
        and not topics["camera_info"]
        and not re.search(r"(^|/)camera/image$", topics["image"])
    ):
        topics["camera_info"] = re.sub(
            r"[^/]+(/compressed|/zstd|/ffmpeg)?$", "camera_info", topics["image"], count=1
        )
    return [(name, topic) for name, topic in topics.items() if topic]


def numbers(box: str) -> list[float]:
    try:
        return [float(word) for word in re.split(r"[,;\s]+", box.strip("[]() "))]
    except ValueError:
        raise RuntimeError(f"initial_box: {box!r} is not x,y,w,h") from None


def stop_on_failure(event: object, context: LaunchContext) -> Shutdown | None:
    return Shutdown(reason="the recording could not be played") if event.returncode else None
