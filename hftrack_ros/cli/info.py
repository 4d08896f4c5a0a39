"""`hftrack info`: what a recording holds."""

import json
from decimal import Decimal
from typing import Annotated, Any

import typer

from hftrack_ros.cli.common import Camera, End, EventsTopic, ImageTopic, Input, Start, TimeUnit
from hftrack_ros.core.errors import HftrackError


def run(
    source: Input,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON, with stamps in nanoseconds.")] = False,
    image_topic: ImageTopic = "",
    events_topic: EventsTopic = "",
    camera: Camera = "",
    time_unit: TimeUnit = "",
    start: Start = 0.0,
    end: End = None,
) -> None:
    """Give a recording's duration, count its frames and events, and say how their clocks relate."""
    from hftrack_ros.recordings.bag import Bag
    from hftrack_ros.recordings.reader import open_recording
    from hftrack_ros.recordings.summary import summarise

    recording = open_recording(source, image_topic, events_topic, camera=camera, time_unit=time_unit)
    topics = recording.topics if isinstance(recording, Bag) else []
    summary: dict[str, Any] = {"kind": recording.kind, "camera": recording.camera or None}
    summary |= summarise(recording.read(start=start, end=end))
    if as_json:
        listed = [{"name": topic.name, "type": topic.msgtype, "messages": topic.messages} for topic in topics]
        print(json.dumps({**summary, "topics": listed, "notes": recording.notes}, indent=2))
    else:
        for key, value in summary.items():
            shows_zero = key in ("frames", "events", "duration") or key.startswith(("first_", "last_"))
            if (value is not None if shows_zero else value) and key != "damage":
                print(f"{key.replace('_', ' '):16}", _in_words(key, value))
        for topic in topics:
            print(f"{'topic':16} {topic.name} ({topic.msgtype}), {topic.messages} messages")
    if summary["damage"]:
        raise HftrackError(summary["damage"])


def _in_words(key: str, value: Any) -> str:
    if key.startswith(("first_", "last_")):
        return f"{Decimal(value).scaleb(-9):.6f} s"
    if key in ("duration", "clock_offset"):
        return f"{value:.{3 if key == 'duration' and value >= 1 else 6}f} s"
    return "{}x{}".format(*value) if isinstance(value, list) else str(value)
