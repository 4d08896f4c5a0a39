"""`hftrack label`: from a few key boxes to a label for every frame."""

import sys
from contextlib import ExitStack
from itertools import chain, groupby
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hftrack_ros.cli.checks import check_apart, guide_note
from hftrack_ros.cli.common import Camera, ImageTopic, Input, Params, TimeUnit, progress_bar
from hftrack_ros.cli.inputs import open_input
from hftrack_ros.core.errors import HftrackError
from hftrack_ros.core.files import check_output, output_path

if TYPE_CHECKING:
    from hftrack_ros.engines.guide.base import GuideEngine
    from hftrack_ros.pipeline.options import Options
    from hftrack_ros.recordings.base import Recording

Keys = dict[int, dict[int, tuple[float, ...]]]  # by id, then by frame


def run(
    source: Input,
    keys: Annotated[
        Path, typer.Option(help="The key boxes: a CSV of frame,id,x,y,w,h, or MOTChallenge text.")
    ],
    out: Annotated[Path, typer.Option(help="The labels: .csv, or .txt for MOTChallenge and CVAT.")],
    pick: Annotated[
        bool,
        typer.Option("--pick", help="First draw or change key boxes in a window, and save them as KEYS."),
    ] = False,
    model: Annotated[str, typer.Option(metavar="NAME_OR_FILE", help="The model that tracks.")] = "wdt-small",
    guide: Annotated[
        str | None,
        typer.Option(
            help="The network that keeps each target's identity: best gives the best labels; fast, none, or "
            "auto, which is fast once `hftrack download` has been run.",
            show_default="auto",
        ),
    ] = None,
    video: Annotated[
        Path | None, typer.Option(help="A video with the labels drawn in, to check them.")
    ] = None,
    device: Annotated[str, typer.Option(help="auto, cpu or cuda.")] = "auto",
    params: Params = None,
    image_topic: ImageTopic = "",
    camera: Camera = "",
    time_unit: TimeUnit = "",
) -> None:
    """Label the frames between key boxes by tracking both ways, and list those to check."""
    from hftrack_ros.cli.film import labelled_pictures
    from hftrack_ros.datasets.filling import fill
    from hftrack_ros.datasets.recorded import copy_frames
    from hftrack_ros.models.files import locate
    from hftrack_ros.outputs.result_files import check_format, write_lines
    from hftrack_ros.pipeline.parameters import ParameterFile
    from hftrack_ros.recordings.video_writer import write_video
    from hftrack_ros.tracking.target import State
    from hftrack_ros.tracking.tracker import Tracker

    check_format(out, bags=False)
    file = ParameterFile(params)
    recording = open_input(source, file.options, image_topic, "", camera, time_unit)
    if not recording.has_frames or recording.live:
        raise HftrackError(f"{recording.path}: labels need a recording with frames")
    check_apart({"--out": out, "--keys": keys, "--video": video})
    # Labels in a recording's folder are no part of it.
    beside = recording.path.is_dir() and out.name.lower() in ("labels.csv", "gt.txt")
    inputs = [keys, params, locate(model), None if beside else recording]
    check_output(out, inputs)
    if video:
        check_output(video, [*inputs, recording])
    asked = guide or file.node.guide
    tracker = Tracker.load(model, device, guide=asked)
    tracker.settings = file.settings
    if pick:
        _pick(recording, file.options, keys, tracker.guide_engine)
    boxes = _read_keys(keys)
    frames = [frame for each in boxes.values() for frame in each]
    total = sum(max(each) - min(each) for each in boxes.values())
    with ExitStack() as outputs:
        write = outputs.enter_context(write_lines(out, inputs))
        film = outputs.enter_context(write_video(video, [*inputs, recording])) if video else None
        advance = outputs.enter_context(progress_bar("Tracking", total))
        footage = copy_frames(recording, span := range(min(frames), max(frames) + 1))
        lines = {id: list(fill(tracker, footage, each, id, advance)) for id, each in boxes.items()}
        write(in_order := sorted(chain(*lines.values()), key=lambda line: (line.frame, line.id)))
        if film:
            for picture, stamp in labelled_pictures(footage, span, in_order):
                film(picture, stamp)
    print(guide_note(asked, tracker.guide_name), file=sys.stderr)
    for id, each in lines.items():
        doubtful = [line.frame or 0 for line in each if line.state == State.UNCERTAIN]
        print(f"id {id}: {len(each) - len(doubtful)} frames labelled from {len(boxes[id])} keys")
        if doubtful:
            print(f"id {id}: the two passes disagree in frames {_spans(doubtful)}; add a key in each stretch")


def _read_keys(path: Path) -> Keys:
    from hftrack_ros.datasets.tables import read_table

    table = read_table(path)
    if table.timed:
        raise HftrackError(f"{path}: key boxes need frame numbers")
    keys: Keys = {}
    for row in table.rows:
        if row.trusted:
            keys.setdefault(row.id, {})[row.frame] = row.box if min(row.box[2:]) > 0 else (float("nan"),) * 4
    if not keys:
        raise HftrackError(f"{path}: has no box that counts as a label")
    return dict(sorted(keys.items()))


def _pick(recording: "Recording", options: "Options", path: Path, guide: "GuideEngine | None") -> None:
    """In each frame, the first box is the lowest id's, and so on."""
    from hftrack_ros.cli.picker import pick_keys

    if path.suffix.lower() != ".csv":
        raise HftrackError(f"{path}: --pick saves key boxes as CSV; give a name that ends in .csv")
    known = _read_keys(path) if path.exists() else {}
    ids = {at: [id for id in known if at in known[id]] for each in known.values() for at in each}
    picked = pick_keys(recording, options, {at: [known[id][at] for id in ids[at]] for at in ids}, guide)
    rows = ["frame,id,x,y,w,h"]
    for frame, boxes in sorted(picked.items()):
        fresh = range(max(known, default=0) + 1, max(known, default=0) + 1 + len(boxes))
        order = dict.fromkeys([*ids.get(frame, ()), *known, *fresh])
        rows += [",".join(map(str, (frame, id, *box))) for id, box in zip(order, boxes, strict=False)]
    with output_path(path) as scratch:
        scratch.write_text("\n".join(rows) + "\n")
    print(f"{path}: saved {len(rows) - 1} key boxes", file=sys.stderr)


def _spans(frames: list[int]) -> str:
    """Such as `3, 7-12`."""
    runs = (
        [frame for _, frame in run] for _, run in groupby(enumerate(frames), lambda pair: pair[1] - pair[0])
    )
    return ", ".join(f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs)
