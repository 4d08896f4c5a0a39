"""`hftrack frame`: a picture with pixel rulers, to read a box from on a machine with no screen."""

from pathlib import Path
from typing import Annotated

import typer

from hftrack_ros.cli.common import Camera, EventsTopic, ImageTopic, Input, Params, Start, TimeUnit
from hftrack_ros.cli.inputs import open_input, parse_box
from hftrack_ros.core.errors import HftrackError
from hftrack_ros.core.files import check_output, output_path


def run(
    source: Input,
    out: Annotated[Path, typer.Option(help="The picture: .png or .jpg.")],
    start: Start = 0.0,
    box: Annotated[
        list[str] | None,
        typer.Option(metavar="X,Y,W,H", help="Draw this box, to check it. Repeat it for more."),
    ] = None,
    params: Params = None,
    image_topic: ImageTopic = "",
    events_topic: EventsTopic = "",
    camera: Camera = "",
    time_unit: TimeUnit = "",
) -> None:
    """Save a frame with pixel rulers, from which to read a --box."""
    import cv2

    from hftrack_ros.outputs.overlay import draw_outlines
    from hftrack_ros.pipeline.parameters import ParameterFile
    from hftrack_ros.pipeline.stills import draw_rulers, stills

    if out.suffix.lower() not in (".png", ".jpg", ".jpeg"):
        raise HftrackError(f"{out}: the name must end in .png or .jpg")
    boxes, options = [parse_box(text) for text in box or ()], ParameterFile(params).options
    recording = open_input(source, options, image_topic, events_topic, camera, time_unit)
    inputs = [recording, params, options.event_calibration, options.image_calibration]
    check_output(out, inputs)
    if (still := next(stills(recording, options, start), None)) is None:
        raise HftrackError(f"{recording.path}: has no frames or events")
    picture = draw_rulers(still._replace(image=draw_outlines(still.image, boxes)))
    with output_path(out, inputs) as scratch:
        scratch.write_bytes(cv2.imencode(out.suffix.lower(), picture)[1].tobytes())
    print(f"{out}: {still.caption}; track from here with --start {still.seconds}")
