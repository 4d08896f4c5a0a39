"""tracker_node: a lifecycle node around the pipeline."""

import sys

import cv2
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn

from hftrack_ros.engines.guide.load import load_guide, resolve_guide
from hftrack_ros.engines.load import load_engine
from hftrack_ros.engines.stopwatch import Stopwatch
from hftrack_ros.nodes.base import every, spin
from hftrack_ros.nodes.faults import ERROR, WARN, Faults, Reporter, status
from hftrack_ros.nodes.parameters import Parameters
from hftrack_ros.nodes.tracker.cameras import expects_events
from hftrack_ros.nodes.tracker.diagnostics import Diagnostics
from hftrack_ros.nodes.tracker.estimates import EstimateOutput
from hftrack_ros.nodes.tracker.outputs import Outputs
from hftrack_ros.nodes.tracker.run import Host, Loaded, Run
from hftrack_ros.nodes.tracker.selector import INACTIVE, TargetSelector
from hftrack_ros.pipeline.node_options import LiveOptions, NodeOptions, StartOptions
from hftrack_ros.pipeline.options import Options
from hftrack_ros.pipeline.pipeline import Pipeline
from hftrack_ros.srv import ClearTarget, SetTarget
from hftrack_ros.tracking.confidence import load_confidence
from hftrack_ros.tracking.settings import Settings
from hftrack_ros.tracking.tracker import Tracker

SUCCESS, FAILURE = TransitionCallbackReturn.SUCCESS, TransitionCallbackReturn.FAILURE


class TrackerNode(LifecycleNode):
    """Configuring loads the model and warms it up. Deactivating pauses, and keeps the targets."""

    live: LiveOptions

    def __init__(self) -> None:
        super().__init__("tracker")
        cv2.setNumThreads(1)  # its pool would fight the network for the cores
        sys.setswitchinterval(0.0005)  # by default one thread may keep the next estimate waiting for 5 ms
        self._loaded: Loaded | None = None
        self._run: Run | None = None
        self.load_error: Exception | None = None

        parameters = Parameters(self, (NodeOptions, Options, Settings))
        self.start, self._options = parameters.fixed(StartOptions), parameters.fixed(Options)
        parameters.live(LiveOptions, lambda options: setattr(self, "live", options))
        parameters.live(Settings, self._set_thresholds)

        self.faults, self.outputs = Faults(self), Outputs(self)
        self.estimates = EstimateOutput(self, self.start.frame_id)
        self._reporter = Reporter(self, self.start.model)
        waiting = ReentrantCallbackGroup()  # so that a call that waits for the worker holds nothing up
        self.create_service(SetTarget, "~/set_target", self._set_target, callback_group=waiting)
        self.create_service(ClearTarget, "~/clear_target", self._clear_target, callback_group=waiting)
        every(self, 0.05, self._watch)
        every(self, 1.0, self._report)

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        start = self.start
        try:
            network = Stopwatch(load_engine(start.model, start.device, start.threads))
            confidence, guide = load_confidence(start.model), resolve_guide(start.guide)
            segmenter = load_guide(guide, start.device, start.threads)
            tracker = Tracker(network, self._thresholds, confidence, guide_engine=segmenter, guide_name=guide)
            tracker.live = self._options.skip_frames
            pipeline = Pipeline(tracker, self._options, start.boxes, live=True)
            pipeline.warm_up(expects_events(self, self._options))
        except Exception as error:  # rclpy would swallow it without a word
            self.load_error = error
            if not start.autostart:
                self.get_logger().error(str(error))
            return FAILURE
        selector = TargetSelector(self, pipeline, self.faults, lambda: self.live)
        self._loaded, self.load_error = Loaded(network, tracker, pipeline, selector), None
        return SUCCESS

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        assert self._loaded
        host = Host(self, self.start, lambda: self.live, self.faults, self.outputs, self.estimates)
        self._run = Run(host, self._loaded)
        self._diagnostics = Diagnostics(self._run)
        engine = type(self._loaded.network.engine).__name__
        self.get_logger().info(f"ready: {self.start.model} on {engine}; {self._diagnostics.guide}")
        return SUCCESS

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.pause()
        return SUCCESS

    def on_cleanup(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.pause()
        self._loaded = None
        return SUCCESS

    on_shutdown = on_cleanup

    def pause(self, timeout: float | None = None) -> None:
        """Stop tracking, and tell controllers that the last boxes no longer hold."""
        run, self._run = self._run, None
        if run:
            run.close(timeout)
            self.outputs.expire(0.0)

    def _set_thresholds(self, settings: Settings) -> None:
        self._thresholds = settings
        if self._loaded:
            self._loaded.tracker.settings = settings

    async def _set_target(self, request: SetTarget.Request, _: SetTarget.Response) -> SetTarget.Response:
        if self._run:
            return await self._run.selector.set_target(request)
        return SetTarget.Response(message=INACTIVE)

    async def _clear_target(
        self, request: ClearTarget.Request, _: ClearTarget.Response
    ) -> ClearTarget.Response:
        if self._run:
            return await self._run.selector.clear_target(request)
        return ClearTarget.Response(message=INACTIVE)

    def _watch(self) -> None:
        self.outputs.expire(self.live.image_timeout)
        if self._run:
            if self._run.worker.failure:
                self._report()
            self._run.watch()

    def _report(self) -> None:
        run = self._run
        if run is None:
            parts = [status("tracking", ERROR if self.load_error else WARN, str(self.load_error or INACTIVE))]
        elif run.worker.failure:
            parts = [status("tracking", ERROR, run.worker.failure)]
        else:
            parts = self._diagnostics.report()
        self._reporter.publish(parts)


def run() -> None:
    node = TrackerNode()
    try:
        if node.start.autostart:
            node.trigger_configure()
            if node.load_error:
                raise node.load_error
            node.trigger_activate()
        spin(node)
    finally:
        node.pause(timeout=1.0)
