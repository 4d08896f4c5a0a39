"""`hftrack calibrate`: the homography and time offset between an event camera and a frame camera."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from hftrack_ros.cli.common import Camera, EventsTopic, ImageTopic, Input, Params, TimeUnit
from hftrack_ros.core.errors import HftrackError
from hftrack_ros.core.files import check_output, output_path


def run(
    source: Input,
    out: Annotated[
        Path | None, typer.Option(help="The new parameter file.", show_default="standard output")
    ] = None,
    start: Annotated[
        float, typer.Option(min=0, max=1e6, help="Skip this many seconds of the recording.")
    ] = 0.0,
    params: Params = None,
    image_topic: ImageTopic = "",
    events_topic: EventsTopic = "",
    camera: Camera = "",
    time_unit: TimeUnit = "",
) -> None:
    """Find the homography and time offset between an event camera and a frame camera.

    It needs ten seconds of a moving scene.
    """
    from hftrack_ros.events.calibration.fit import calibrate
    from hftrack_ros.pipeline.parameters import ParameterFile, dump_parameters
    from hftrack_ros.recordings.reader import open_recording

    file = ParameterFile(params)
    options = file.options
    recording = open_recording(
        source,
        image_topic,
        events_topic,
        options.image_bits,
        options.max_megapixels,
        camera=camera,
        time_unit=time_unit,
    )
    if not (recording.has_frames and recording.has_events):
        raise HftrackError(f"{recording.path}: calibrating needs both frames and events")
    if out:
        check_output(out, [recording, params, options.event_calibration, options.image_calibration])
    fit = calibrate(recording.read(), options, start)
    kept = {name: value for name, value in file.values.items() if not name.endswith("_calibration")}
    found = {
        "homography": [float(f"{value:.8g}") for value in fit.homography.ravel()],
        "homography_image_size": list(fit.image_size),
        "time_offset": round(fit.time_offset, 5),
    }
    text = dump_parameters(kept | found)
    if out:
        with output_path(out) as scratch:
            scratch.write_text(text, "utf-8")
    else:
        print(text, end="")
    print(
        f"time offset {fit.time_offset * 1000:+.1f} ms; scatter {fit.pixel_error:.2f} px and "
        f"{fit.offset_error * 1000:.2f} ms; events and frames correlate by {fit.agreement:.2f}",
        file=sys.stderr,
    )
