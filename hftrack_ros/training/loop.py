"""The training loop, for one process or for many under torchrun."""

import math
from collections.abc import Callable
from contextlib import closing, nullcontext
from pathlib import Path

import torch
from accelerate import Accelerator, DistributedDataParallelKwargs
from torch import Tensor

from hftrack_ros.core.errors import HftrackError
from hftrack_ros.models.vit import VitEncoder
from hftrack_ros.training.batch import Batch, join
from hftrack_ros.training.config import RecordedData, TrainConfig
from hftrack_ros.training.losses import Objective, means
from hftrack_ros.training.monitor import Monitor
from hftrack_ros.training.replay import Replay
from hftrack_ros.training.schedule import draw_seed, keep_share, learning_rate
from hftrack_ros.training.start import build_network, build_optimiser, load_start, set_training
from hftrack_ros.training.store import BEST, MODEL, Progress, Store
from hftrack_ros.training.synthetic.library import ObjectLibrary
from hftrack_ros.training.synthetic.source import SyntheticData, SyntheticSource

Source = Callable[[], Batch]
Pass = Callable[[], dict[str, Tensor]]


def train(config: TrainConfig, source: Source | None = None) -> Path:
    """Starts or resumes the run in `config.out`, and returns its model file.

    A `source` takes the place of `config.data`. It is called with torch's generator seeded for that batch.
    """
    return Trainer(config).run(source)


def mixed_precision(config: TrainConfig, gpu: bool) -> str:
    """A CPU without bfloat16 instructions would emulate them, several times slower than float32."""
    fast = gpu or (config.precision == "bf16" and torch.cpu._is_avx512_bf16_supported())
    return config.precision if fast and config.precision != "fp32" else "no"


def _accelerator(config: TrainConfig) -> Accelerator:
    gpu, fusion = torch.cuda.is_available(), config.network.fusion
    torch.backends.cudnn.benchmark = True
    # In a clip of one frame nothing reads the next frame's query.
    unused = bool(fusion and fusion.sid_width and config.frames == 1)
    return Accelerator(
        cpu=not gpu,
        mixed_precision=mixed_precision(config, gpu),
        kwargs_handlers=[DistributedDataParallelKwargs(find_unused_parameters=unused)],
    )


class Trainer:
    """One run. Every batch and random choice follows from the seed and the step, so resuming is exact."""

    def __init__(self, config: TrainConfig) -> None:
        self.config, self.store = config, Store(config)
        self.accelerator = accelerator = _accelerator(config)
        self.device, processes = accelerator.device, accelerator.num_processes
        clips = config.total_batch or config.batch * processes
        if clips % (config.batch * processes):
            raise HftrackError(
                f"total_batch {clips} is no multiple of {processes} process(es) x batch {config.batch}"
            )
        passes = clips // config.batch
        self.progress = self.store.progress() or Progress(passes=passes)
        if self.progress.passes != passes:
            raise HftrackError(
                f"{self.store.folder} holds a run of {self.progress.passes} process(es): use as many"
            )

        self.network = build_network(config, self.store.network)
        if not self.progress.step:
            load_start(self.network, *config.starts)
        positive, contrast = (
            (config.positive_weight, config.contrast_weight) if config.wave_losses else (0, 0)
        )
        self.objective = Objective(
            self.network, positive, contrast, config.frames_alone_weight, config.swap_every
        )
        self.objective.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        set_training(self.objective, config.freeze_statistics)
        optimiser = build_optimiser(self.objective, config)
        if self.progress.step:
            self.store.restore(self.objective, optimiser)
        self.wrapped, self.optimiser = accelerator.prepare(self.objective, optimiser)
        self.forward = torch.compile(self.wrapped) if config.compile else self.wrapped
        if accelerator.scaler and self.progress.scaler:
            accelerator.scaler.load_state_dict(self.progress.scaler)
        self.trained = [each for each in self.objective.parameters() if each.requires_grad]
        self.replays = (self.device.type, processes, config.data.kind) == ("cuda", 1, "synthetic") and not (
            config.compile or config.eliminate_over or config.more_data
        )
        self.monitor: Monitor | None = None
        self.validation: Callable[[], list[dict[str, Tensor]]] | None = None

    def run(self, source: Source | None = None) -> Path:
        config, progress, accelerator = self.config, self.progress, self.accelerator
        source = source or self._source()
        if accelerator.is_main_process:
            self.validation = self._validation()
            self.monitor = Monitor(
                self.store.folder, progress.step, config.steps, progress.passes * config.batch
            )
        with closing(self.monitor) if self.monitor else nullcontext():
            self._begin()
            one_pass, rows = self._one_pass(source), []
            while progress.step < config.steps:
                rows += self._step(one_pass)
                progress.step += 1
                saves = progress.step % config.save_every == 0 or progress.step == config.steps
                if saves or progress.step % config.log_every == 0:
                    self._log(rows)
                    rows = []
                if self.monitor:
                    self.monitor.advance()
                if saves:
                    self._save()
        accelerator.wait_for_everyone()
        return self.store.folder / MODEL

    def _draws(self, first: int, last: int) -> range:
        """The numbers of this process's batches from one step to another."""
        passes, accelerator = self.progress.passes, self.accelerator
        return range(first * passes + accelerator.process_index, last * passes, accelerator.num_processes)

    def _source(self) -> Source:
        config, more = self.config, self.config.more_data
        if more is None:
            return self._clips(config.data, config.batch)
        first, second = self._clips(config.data, config.batch - more.clips), self._clips(more, more.clips)
        return lambda: join(first(), second())

    def _clips(self, data: SyntheticData | RecordedData, count: int) -> Source:
        config, model = self.config, self.network.config
        if isinstance(data, SyntheticData):
            library = ObjectLibrary(data.materials, self.device)
            return SyntheticSource(library, model, count, config.frames, data.mix)
        from hftrack_ros.training.sampler import Clips

        clips = Clips(data, model, count, config.frames, config.seed)
        return clips.batches(self._draws(self.progress.step, config.steps), self.device).__next__

    def _validation(self) -> Callable[[], list[dict[str, Tensor]]] | None:
        config = self.config
        if config.validation is None:
            return None
        from hftrack_ros.training.sampler import Clips

        clips = Clips(config.validation, self.network.config, config.batch, config.frames, seed=0)
        draws = range(math.ceil(config.validation.clips / config.batch))
        return lambda: [self.objective(batch) for batch in clips.batches(draws, self.device)]

    def _begin(self) -> None:
        if not self.monitor:
            return
        step, total = self.progress.step, sum(map(torch.numel, self.objective.parameters()))
        self.monitor.say(
            f"{self.config.model}: {sum(map(torch.numel, self.trained)):,} of {total:,} parameters learn, "
            f"in {self.accelerator.num_processes} process(es) on {self.device.type}, from step {step}"
        )
        self.store.sweep()
        if step:  # the kill may have come between the checkpoint and its model file
            self.store.save_model(MODEL, self.network, step)
        else:
            self._validate()

    def _one_pass(self, source: Source) -> Pass:
        """What takes a batch, adds its share to the gradients and returns its losses."""
        share = self.accelerator.num_processes / self.progress.passes

        def work() -> dict[str, Tensor]:
            losses = self.forward(source())
            self.accelerator.backward(share * losses["loss"])
            return {name: value.detach() for name, value in losses.items()}

        return Replay(work) if self.replays else work

    def _step(self, one_pass: Pass) -> list[dict[str, Tensor]]:
        """One update. Nothing here waits for the device."""
        config, step, accelerator = self.config, self.progress.step, self.accelerator
        for group in self.optimiser.param_groups:
            group["lr"] = group["scale"] * learning_rate(config, step)
        if config.eliminate_over and isinstance(encoder := self.network.encoder, VitEncoder):
            encoder.keep = keep_share(encoder.final_keep, config.eliminate_over, step)
        draws, rows = self._draws(step, step + 1), []
        for draw in draws:
            torch.manual_seed(draw_seed(config.seed, draw))
            with nullcontext() if draw == draws[-1] else accelerator.no_sync(self.wrapped):
                rows.append(one_pass())
        accelerator.clip_grad_norm_(self.trained, config.clip_norm)
        self.optimiser.step()
        self.optimiser.zero_grad(set_to_none=not self.replays)
        return rows

    def _log(self, rows: list[dict[str, Tensor]]) -> None:
        step = self.progress.step
        values = {name: float(self.accelerator.reduce(mean, "mean")) for name, mean in means(rows).items()}
        weights = [each for each in self.objective.state_dict().values() if each.is_floating_point()]
        if not torch.nn.utils.get_total_norm(weights).isfinite():
            raise HftrackError(f"training diverged before step {step}: lower lr, or set precision to fp32")
        if self.monitor:
            pace = {"lr": learning_rate(self.config, step - 1), "clips/s": self.monitor.speed(step)}
            self.monitor.record("train", step, values | pace)

    def _validate(self) -> None:
        if not (self.validation and self.monitor):
            return
        self.objective.eval()
        torch.manual_seed(0)
        with torch.no_grad():
            values = {name: float(mean) for name, mean in means(self.validation()).items()}
        set_training(self.objective, self.config.freeze_statistics)
        self.monitor.record("validation", self.progress.step, values)
        self.progress.last_iou = values["iou"]
        if not self.progress.step:
            self.progress.first_iou = values["iou"]
        if values["iou"] > self.progress.best_iou:
            self.progress.best_iou = values["iou"]
            self.store.save_model(BEST, self.network, self.progress.step)

    def _save(self) -> None:
        if not self.accelerator.is_main_process:
            return
        self._validate()
        if self.accelerator.scaler:
            self.progress.scaler = self.accelerator.scaler.state_dict()
        self.store.save(self.objective, self.optimiser, self.progress)
        self.store.save_model(MODEL, self.network, self.progress.step)
