"""`hftrack track`: follow targets through a recording, with the node's own pipeline."""

import math
import re
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hftrack_ros.cli.checks import check_apart, guide_note
from hftrack_ros.cli.common import (
    Camera,
    End,
    EventsTopic,
    ImageTopic,
    Input,
    Params,
    Start,
    TimeUnit,
    progress_bar,
)
from hftrack_ros.cli.inputs import open_input, parse_box
from hftrack_ros.core.errors import HftrackError
from hftrack_ros.core.files import check_output

if TYPE_CHECKING:
    from hftrack_ros.pipeline.status import Status


def run(
    source: Input,
    box: Annotated[
        list[str] | None,
        typer.Option(metavar="X,Y,W,H", help="A target's box in the first frame. It may repeat."),
    ] = None,
    point: Annotated[
        list[str] | None,
        typer.Option(
            metavar="X,Y",
            help="The object at this pixel of the first frame. It may repeat, and needs the guide.",
        ),
    ] = None,
    pick: Annotated[
        bool, typer.Option("--pick", help="Choose the first frame and the targets in a window.")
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
    guide: Annotated[
        str | None,
        typer.Option(
            help="The network that keeps each target's identity and outlines it: fast, best, none or auto, "
            "which is fast once `hftrack download` has been run.",
            show_default="auto",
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
    video: Annotated[
        Path | None,
        typer.Option(help="A video with the targets and events drawn in. With no target, it is a preview."),
    ] = None,
    masks: Annotated[
        Path | None,
        typer.Option(
            metavar="FOLDER",
            help="A new folder for one 16-bit PNG a frame, whose pixels are target ids. It needs the guide.",
        ),
    ] = None,
    score_maps: Annotated[bool, typer.Option(help="Show each target's score map in the video.")] = True,
    params: Params = None,
    image_topic: ImageTopic = "",
    events_topic: EventsTopic = "",
    camera: Camera = "",
    time_unit: TimeUnit = "",
) -> None:
    """Track targets through a recording, a webcam or a stream."""
    from hftrack_ros.cli.film import overlay_video
    from hftrack_ros.engines.guide.load import resolve_guide
    from hftrack_ros.events.types import SECOND
    from hftrack_ros.models.files import locate
    from hftrack_ros.outputs.masks import label_image, write_masks
    from hftrack_ros.outputs.result_files import MOT, check_format, write_steps
    from hftrack_ros.pipeline.parameters import ParameterFile
    from hftrack_ros.pipeline.pipeline import Pipeline
    from hftrack_ros.pipeline.stills import caption
    from hftrack_ros.recordings.base import DamagedRecording
    from hftrack_ros.tracking.tracker import Tracker

    file = ParameterFile(params)
    options, node = file.options, file.node
    given = [*map(parse_box, box or ()), *map(_parse_point, point or ())]
    boxes, moving = given or node.boxes, moving or options.start_on_motion
    preview, asked = not (boxes or pick or moving), guide or node.guide
    guide = resolve_guide(asked)
    if given and pick:
        raise HftrackError("give either --pick, or --box and --point")
    if preview and (out or masks or not video):
        raise HftrackError(
            "give a target with --point X,Y, --box X,Y,W,H, --pick or --moving; "
            "to look first, use `hftrack frame`, or --video alone"
        )
    if guide == "none" and (masks or point):
        remedy = "run `hftrack download` first" if asked == "auto" else "choose --guide fast or best"
        raise HftrackError(f"{'--point' if point else '--masks'} needs the guide: {remedy}")
    check_apart({"--out": out, "--video": video, "--masks": masks})
    recording = open_input(source, options, image_topic, events_topic, camera, time_unit)
    frames = recording.has_frames and not options.events_only
    if not (frames or recording.has_events):
        raise HftrackError(f"{recording.path}: has no events" + " and no frames" * (not recording.has_frames))
    options = options.model_copy(update={"events_only": not frames, "start_on_motion": moving})
    chosen = model or file.values.get("model") or ("hftrack-small" if recording.has_events else "wdt-small")
    inputs = [recording, params, locate(chosen), options.event_calibration, options.image_calibration]
    for path in filter(None, (out, video)):
        check_output(path, inputs)
    if check_format(out) == MOT and (rate or not frames):
        raise HftrackError(f"{out}: MOTChallenge text holds only the boxes of frames; write .csv or .mcap")
    damage, count, unit, told = None, 0, "frames" if frames else "windows", set[str]()
    with ExitStack() as outputs:
        write = None if preview else outputs.enter_context(write_steps(out, inputs))
        film = outputs.enter_context(overlay_video(video, inputs, score_maps)) if video else None
        save_mask = outputs.enter_context(write_masks(masks, inputs)) if masks else None
        tracker = Tracker.load(chosen, device or node.device, node.threads, "none" if preview else guide)
        tracker.settings, tracker.live = file.settings, recording.live
        if pick:
            from hftrack_ros.cli.picker import pick_start

            start, boxes = pick_start(recording, options, start, tracker.guide_engine)
            picked = "".join(f" --box {','.join(map(str, each))}" for each in boxes)
            print(f"hftrack: picked --start {start}{picked}", file=sys.stderr)
        pipeline = Pipeline(tracker, options, boxes, rate=rate)
        pipeline.shows_events = preview
        steps = pipeline.run(recording.read(frames, tracker.uses_events or rate > 0, start, end))
        total = recording.frame_count if frames and not (start or end) else None
        prints_rows = not (out or preview) and sys.stdout.isatty()
        advance = outputs.enter_context(
            progress_bar("Drawing" if preview else "Tracking", total, prints_rows)
        )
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
                if write:
                    write(step, number)
                if save_mask:
                    save_mask(label_image(step.targets, step.frame.size), count if number is None else number)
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
    note = "no target was given, so the video is a preview" if preview else guide_note(asked, guide)
    print(f"{_summary(f'{count} {unit}', pipeline.status(), frames)}; {note}", file=sys.stderr)
    if damage:
        raise HftrackError(f"{damage}; the {count} {unit} that could be read were tracked")


def _parse_point(text: str) -> tuple[float, ...]:
    """A point is a box with no size."""
    try:
        x, y = map(float, re.split(r"\s*[,;]\s*|\s+", text.strip("[]() \t\r\n")))
    except ValueError:
        x = y = math.nan
    if not math.isfinite(x + y):
        raise HftrackError(f"--point is two numbers X,Y, not {text!r}")
    return x, y, 0.0, 0.0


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
