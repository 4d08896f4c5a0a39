"""Loads or compiles the event loops ahead of the first message."""

import numpy as np

from hftrack_ros.events.alignment import Aligner
from hftrack_ros.events.decoder import compile_decoders
from hftrack_ros.events.flicker import FlickerFilter
from hftrack_ros.events.pictures import event_picture
from hftrack_ros.events.registration import Registration
from hftrack_ros.events.types import Events, Packet
from hftrack_ros.events.voxels import voxel_grid
from hftrack_ros.pipeline.options import Options
from hftrack_ros.tracking import health
from hftrack_ros.tracking.sources.events.estimator import Estimator
from hftrack_ros.tracking.sources.events.source import EventSource


def compile_event_loops(options: Options, for_tracker: bool) -> None:
    """Those of decoding and of the estimates, and perhaps the tracker's. Any thread may call it."""
    compile_decoders()
    spare = Aligner(options.model_copy(update={"event_budget": 0.01}))
    events = Events(*np.zeros((4, 20), int))
    spare.push_packet(Packet(events, (8, 8)))
    spare.buffer.hot_pixels.unmasked(events)
    FlickerFilter.warm_up()
    if options.events_only:
        event_picture(events, (8, 8))
    else:
        Registration(options).apply(events, (8, 8), (8, 8))
    Estimator.warm_up()
    if for_tracker:
        voxel_grid(events, (0, 0, 8), 8)
        health.warm_up()
        EventSource.warm_up()
