"""`hftrack track`: follow targets through a recording, with the node's own pipeline."""

import sys
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hftrack_ros.cli.common import Camera, End, EventsTopic, ImageTopic, Input, Params, Start, progress_bar
from hftrack_ros.cli.inputs import open_input, parse_box
from hftrack_ros.core.errors import HftrackError
from hftrack_ros.core.files import check_output

if TYPE_CHECKING:
    from hftrack_ros.pipeline.status import Status


def run(
    source: Input,
    box: Annotated[
        list[str] | None, typer.Option(metavar="X,Y,W,H", help="A target at the start. It may repeat.")
    ] = None,
    pick: Annotated[
        bool, typer.Option("--pick", help="Choose the start and drag boxes in a window.")
    ] = False,
    moving: Annotated[
        bool, typer.Option("--moving", help="Start a target on each thing that moves against the scene.")
    ] = False,
    start: Start = 0.0,
    end: End = None,
    model: Annotated[
        str | None,
        typer.Option(
            metavar="NAME_OR_FILE",
            help="A shipped model or a model file.",
            show_default="hftrack-small if INPUT has events, else wdt-small",
        ),
    ] = None,
    device: Annotated[str | None, typer.Option(help="auto, cpu or cuda.", show_default="auto")] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            help="The boxes: .csv, .txt for MOTChallenge, or .mcap or .db3 for a ROS 2 bag.",
            show_default="CSV on standard output",
        ),
    ] = None,
    rate: Annotated[
        float, typer.Option(metavar="HZ", help="Also give boxes between the frames, this many a second.")
    ] = 0.0,
    video: Annotated[Path | None, typer.Option(help="A video with the boxes and events drawn in.")] = None,
    score_maps: Annotated[bool, typer.Option(help="Show each target's score map in the video.")] = True,
    params: Params = None,
    image_topic: ImageTopic = "",
    events_topic: EventsTopic = "",
    camera: Camera = "",
) -> None:
    """Track targets through a recording, a webcam or a stream."""
    from hftrack_ros.cli.film import overlay_video
    from hftrack_ros.events.types import SECOND
    from hftrack_ros.models.files import locate
    from hftrack_ros.outputs.result_files import MOT, check_format, write_steps
    from hftrack_ros.pipeline.parameters import ParameterFile
    from hftrack_ros.pipeline.pipeline import Pipeline
    from hftrack_ros.pipeline.stills import caption
    from hftrack_ros.recordings.base import DamagedRecording
    from hftrack_ros.tracking.tracker import Tracker

    file = ParameterFile(params)
    options, node = file.options, file.node
    boxes = [parse_box(text) for text in box] if box else node.boxes
    if box and pick:
        raise HftrackError("give either --box or --pick")
    moving = moving or options.start_on_motion
    if not (boxes or pick or moving):
        raise HftrackError("give a target with --box X,Y,W,H or --pick; `hftrack frame` shows the pixels")
    if out and video and out.resolve() == video.resolve():
        raise HftrackError(f"{out}: --out and --video must be different files")
    recording = open_input(source, options, image_topic, events_topic, camera)
    frames = recording.has_frames and not options.events_only
    if not (frames or recording.has_events):
        raise HftrackError(f"{recording.path}: has no events" + " and no frames" * (not recording.has_frames))
    options = options.model_copy(update={"events_only": not frames, "start_on_motion": moving})
    chosen = model or file.values.get("model") or ("hftrack-small" if recording.has_events else "wdt-small")
    inputs = [recording.path, params, locate(chosen), options.event_calibration, options.image_calibration]
    for path in filter(None, (out, video)):
        check_output(path, inputs)
    if check_format(out) == MOT and (rate or not frames):
        raise HftrackError(f"{out}: MOTChallenge text holds only the boxes of frames; write .csv or .mcap")
    damage, count, unit, told = None, 0, "frames" if frames else "windows", set[str]()
    with ExitStack() as outputs:
        write = outputs.enter_context(write_steps(out, inputs))
        film = outputs.enter_context(overlay_video(video, inputs, score_maps)) if video else None
        tracker = Tracker.load(chosen, device or node.device, node.threads)
        tracker.settings = file.settings
        if pick:
            from hftrack_ros.cli.picker import pick_start

            start, boxes = pick_start(recording, options, start)
            picked = "".join(f" --box {','.join(map(str, each))}" for each in boxes)
            print(f"hftrack: picked --start {start}{picked}", file=sys.stderr)
        pipeline = Pipeline(tracker, options, boxes, rate=rate)
        steps = pipeline.run(recording.read(frames, tracker.uses_events or rate > 0, start, end))
        total = recording.frame_count if frames and not (start or end) else None
        advance = outputs.enter_context(progress_bar("Tracking", total, not out and sys.stdout.isatty()))
        try:
            for step in steps:
                if step.refusals:
                    raise HftrackError(step.refusals[0])
                number = recording.frames_before + count if frames else None
                place = caption(number, (step.frame.stamp - recording.origin) / SECOND)
                if step.frames_alone:
                    _warn_once(
                        told, "alone", f"frame {number} is tracked without events: {step.frames_alone}"
                    )
                for fault in tracker.faults:
                    _warn_once(told, fault, f"{place}: {fault}")
                write(step, number)
                if film:
                    film(step, place)
                count += 1
                advance(1)
        except DamagedRecording as error:
            damage = error
        if not count:
            raise damage or HftrackError(f"{recording.path}: has no {'frames' if frames else 'events'}")
        if damage and (kept := [path for path in (out, video) if path and path.is_file()]):
            raise HftrackError(f"{damage}; {kept[0]} is kept: under a new name you get {count} {unit}")
    print(_summary(f"{count} {unit}", pipeline.status(), frames), file=sys.stderr)
    if damage:
        raise HftrackError(f"{damage}; the {count} {unit} that could be read were tracked")


def _warn_once(told: set[str], kind: str, warning: str) -> None:
    if kind not in told:
        told.add(kind)
        print(f"hftrack: warning: {warning}", file=sys.stderr)


def _summary(tracked: str, status: "Status", frames: bool) -> str:
    """What happened to the events, leaving out what is zero."""
    counts, parts = dict(status.counts), [tracked]
    if "events" in counts:
        clock = f"clock {status.clock}: offset {status.offset:.6f} s, drift {status.drift:.0f} ppm"
        parts += [f"{counts['events']} events", *[clock] * (frames or bool(status.offset))]
    usual = ("frames", "tracked_frames", "events", "packets", "unused_events")
    return "; ".join(
        parts + [f"{name.replace('_', ' ')}: {n}" for name, n in counts.items() if name not in usual]
    )
