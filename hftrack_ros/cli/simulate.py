"""`hftrack simulate`: a video as a bag with simulated events."""

from pathlib import Path
from typing import Annotated

import typer

from hftrack_ros.cli.common import Camera, ImageTopic, TimeUnit, progress_bar


def run(
    source: Annotated[
        Path, typer.Argument(metavar="INPUT", help="A video, an image folder or a bag of frames.")
    ],
    out: Annotated[Path, typer.Option(help="The new ROS 2 bag folder, with /image and /events.")],
    threshold: Annotated[float, typer.Option(help="The step in log intensity that fires an event.")] = 0.2,
    noise_hz: Annotated[float, typer.Option(help="Background events a second in each pixel.")] = 0.3,
    hot_share: Annotated[float, typer.Option(help="The fraction of pixels that are hot.")] = 2e-5,
    substeps: Annotated[
        int,
        typer.Option(min=1, max=64, help="Steps from frame to frame. Raise it for fast motion."),
    ] = 1,
    seed: Annotated[int, typer.Option(min=0, help="The seed of the pixels' differences and noise.")] = 0,
    image_topic: ImageTopic = "",
    camera: Camera = "",
    time_unit: TimeUnit = "",
) -> None:
    """Turn a video into a bag with its frames and simulated events."""
    from hftrack_ros.core.errors import HftrackError
    from hftrack_ros.core.files import check_output
    from hftrack_ros.events.cleaning import in_time_order
    from hftrack_ros.events.simulator import Sensor, Simulator
    from hftrack_ros.events.types import SECOND, Frame
    from hftrack_ros.recordings.reader import open_recording
    from hftrack_ros.recordings.writer import write_bag

    simulator = Simulator(Sensor(threshold, noise_hz=noise_hz, hot_share=hot_share), seed, substeps)
    recording = open_recording(source, image_topic, camera=camera, time_unit=time_unit)
    if not recording.has_frames:
        raise HftrackError(f"{recording.path}: has no frames to simulate events from")
    check_output(out, [recording])
    if out.exists():
        raise HftrackError(f"{out}: exists already; give a new name for the bag's folder")
    frames = (item for item in recording.read(events=False) if isinstance(item, Frame))
    count = total = 0
    with write_bag(out) as bag, progress_bar("Simulating", recording.frame_count) as advance:
        for frame in frames:
            shift = 0 if recording.origin else SECOND  # to ROS, a stamp of 0 means none
            events = in_time_order(simulator.step(frame.image, frame.stamp + shift))
            bag.events(events, frame.size, frame.stamp + shift)
            bag.frame(frame.image, frame.stamp + shift)
            count, total = count + 1, total + len(events)
            advance(1)
    print(f"{out}: {count} frames and {total} simulated events")
