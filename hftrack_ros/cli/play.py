"""`hftrack play`: a recording as ROS 2 topics."""

from contextlib import suppress
from typing import Annotated

import typer

from hftrack_ros.cli.common import Camera, End, Input, Start, TimeUnit


def run(
    source: Input,
    rate: Annotated[
        float, typer.Option(min=0.001, max=1000, help="Speed, as a multiple of the recording's.")
    ] = 1.0,
    loop: Annotated[bool, typer.Option("--loop", help="Start again at the end, until Ctrl-C.")] = False,
    clock: Annotated[bool, typer.Option("--clock", help="Publish /clock, for use_sim_time.")] = False,
    wait: Annotated[
        bool,
        typer.Option("--wait", help="Wait for a subscriber to the images for as long as it takes, not 3 s."),
    ] = False,
    start: Start = 0.0,
    end: End = None,
    paused: Annotated[
        bool, typer.Option("--paused", help="Pause after the first image. The space bar goes on.")
    ] = False,
    camera: Camera = "",
    time_unit: TimeUnit = "",
) -> None:
    """Publish a recording as ROS 2 topics: a bag under its own names, anything else as /image and /events.

    The space bar pauses it, and so does `ros2 param set /player paused true`.
    """
    from hftrack_ros.nodes.main import ros_context
    from hftrack_ros.recordings.reader import open_recording
    from hftrack_ros.recordings.span import check_span

    check_span(start, end)
    recording = open_recording(source, camera=camera, time_unit=time_unit)
    with suppress(KeyboardInterrupt), ros_context([]):
        from hftrack_ros.nodes.player_node import PlayerOptions, play_all

        options = PlayerOptions(bag=source, rate=rate, loop=loop, start=start, end=min(end or 0, 1e9))
        play_all(recording, options, clock, wait, paused)
