"""`hftrack demo`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from hftrack_ros.core.errors import HftrackError


def run(
    out: Annotated[Path, typer.Option(help="The folder for overlay.mp4 and overlay.jpg.")] = Path("demo"),
    model: Annotated[
        str, typer.Option(metavar="NAME_OR_FILE", help="The model to track with.")
    ] = "hftrack-small",
    guide: Annotated[
        str,
        typer.Option(help="fast, best, none or auto, which is fast once `hftrack download` has been run."),
    ] = "auto",
    seconds: Annotated[float, typer.Option(min=0.5, max=15, help="How much of the scene to play.")] = 15.0,
    keep_bag: Annotated[
        bool, typer.Option("--keep-bag", help="Also write the flight as a bag (500 MB), with the true boxes.")
    ] = False,
) -> None:
    """Fly a generated scene with the real nodes; print accuracy and latency, and write a video."""
    import numpy as np

    from hftrack_ros.bench.demo import fly, write_flight_picture, write_flight_video
    from hftrack_ros.cli.checks import guide_note
    from hftrack_ros.core.files import check_output
    from hftrack_ros.demo.mount import CameraMount
    from hftrack_ros.demo.recording import centring_error, score_between, score_scene, write_scene
    from hftrack_ros.demo.scene import Scene
    from hftrack_ros.engines.guide.load import resolve_guide
    from hftrack_ros.models.files import locate

    locate(model)  # these fail now, not after the flight
    check_output(video := out / "overlay.mp4")
    check_output(picture := out / "overlay.jpg")
    if keep_bag and (out / "bag").exists():
        raise HftrackError(f"{out / 'bag'}: exists already; remove it, or give another --out")
    used, mount = resolve_guide(guide), CameraMount()
    scene = Scene(seconds=seconds, look_alike=True, gimbal=mount)
    print(f"A drone films a car for {seconds:g} s. The scene is generated, and its events are simulated.")
    print(f"Starting tracker_node ({model}, {guide_note(guide, used)}), overlay_node and follow_node.")
    choice = "Two clicks draw a box around" if used == "none" else "One click chooses"
    print(f"{choice} the car, and follow_node turns the drone's camera after it ...", flush=True)
    flight = fly(scene, mount, model, used)
    write_flight_video(video, scene, flight)
    write_flight_picture(picture, scene, flight)
    if keep_bag:
        write_scene(out, scene)
    answers, estimates = [each for each in flight.answers if each.targets], flight.estimates

    firsts = {each.stamp: each.targets[0] for each in answers}
    accuracy = score_scene(scene, {at: ((t.x, t.y, t.w, t.h), t.state) for at, t in firsts.items()})
    median, slow = 1000 * np.percentile([each.latency for each in answers], [50, 99])
    following = max((scene.stamps[-1] - flight.started) / 1e9, 0.1)
    centred, unsteered = centring_error(scene), centring_error(replace(scene, gimbal=None))
    percentages = {
        "success (area under the overlap curve)": accuracy.success,
        "  while the look-alike passes": accuracy.look_alike_success,
        "  in the dark": accuracy.dark_success,
        "  after the car was hidden": accuracy.after_roof_success,
        "  of the estimates between frames": score_between(
            scene, {at: each[0] for at, each in estimates.items()}
        ),
        "precision (centre within 20 px)": accuracy.precision,
        "says tracking while the car is hidden": accuracy.hidden_tracking,
    }
    rows = {
        "frames tracked": f"{len(flight.answers)} of {len(scene.stamps)}",
        "speed": f"{100 * min(seconds / flight.seconds, 1):.0f} % of real time",
        "from the click to the first box": f"{(flight.started - flight.clicked) / 1e9:.2f} s",
        "estimates a second": f"{sum(at <= scene.stamps[-1] for at in estimates) / following:.0f}",
        **{name: f"{value:.1f} %" for name, value in percentages.items() if not np.isnan(value)},
        "the car's distance from the centre": f"median {centred:.0f} px; {unsteered:.0f} px if not steered",
        "latency, image sent to box received": f"median {median:.1f} ms, 99th percentile {slow:.1f} ms",
        "first box (x,y,w,h)": ",".join(f"{value:g}" for value in scene.boxes[0]),
        "overlay video": f"{video} (its thin box is the estimate between frames)",
        "four pictures of it": picture,
    }
    print("", *(f"{name:41}{value}" for name, value in rows.items()), sep="\n")
    if flight.seconds > 1.15 * seconds:
        print("This machine was too busy for real time, which the estimates and the follower count on.")
