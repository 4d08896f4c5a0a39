"""The window of `--pick`: move through a recording, and click on objects or drag boxes.

It uses Tk, which needs no OpenCV with a GUI.
"""

import math
import tkinter as tk
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice

import cv2
from PIL import Image, ImageTk

from hftrack_ros.core.boxes import Box
from hftrack_ros.core.errors import HftrackError
from hftrack_ros.core.masks import Mask
from hftrack_ros.engines.guide.base import GuideEngine
from hftrack_ros.outputs.masks import outline
from hftrack_ros.pipeline.options import Options
from hftrack_ros.pipeline.picking import holds
from hftrack_ros.pipeline.stills import Still, stills
from hftrack_ros.recordings.base import Recording
from hftrack_ros.selection.click import NO_GUIDE, NOTHING_THERE, readings
from hftrack_ros.tracking.checks import MIN_SIDE

Boxes = list[tuple[float, ...]]
TITLE = "hftrack: pick"
_HELP = "Click an object or drag a box. Backspace undoes, Enter ends, Escape cancels."
_SLIP = 4  # screen pixels that the mouse may move during a click
_KEPT = 60  # pictures behind the one shown, so that a step back needs no seek
_MOVES = {  # button: key, and frames or seconds
    "-10 s": ("<Prior>", -10.0), "-1 s": ("<Down>", -1.0), "<": ("<Left>", -1),
    ">": ("<Right>", 1), "+1 s": ("<Up>", 1.0), "+10 s": ("<Next>", 10.0),
}  # fmt: skip


class Cursor:
    """A place in a recording, which can only be read forwards from a time."""

    def __init__(self, read: Callable[[float], Iterator[Still]], start: float) -> None:
        self._read = read
        self._load(start)

    @property
    def still(self) -> Still:
        return self._seen[self._at]

    def _load(self, seconds: float) -> None:
        ahead = self._read(seconds)
        if not (seen := list(islice(ahead, 1))):
            raise HftrackError(f"the recording shows nothing from {seconds:g} s on")
        self._ahead, self._seen, self._at = ahead, seen, 0

    def seek(self, seconds: float) -> None:
        """Go to the first picture from this time on. Past the end, go to the last."""
        try:
            self._load(max(seconds, 0.0))
        except HftrackError:
            self._load(self.still.seconds)
            while self.still.seconds < seconds and self.forward():
                pass

    def forward(self) -> bool:
        if self._at + 1 == len(self._seen):
            if (still := next(self._ahead, None)) is None:
                return False
            self._seen = [*self._seen[-_KEPT:], still]
            self._at = len(self._seen) - 2
        self._at += 1
        return True

    def back(self) -> None:
        here, reach = self.still.seconds, 0.5
        while self._at == 0 and reach < 2 * here + 1:
            self._load(max(here - reach, 0.0))
            while self.still.seconds < here and self.forward():
                pass
            reach *= 2
        self._at = max(self._at - 1, 0)


class _Window:
    def __init__(
        self, cursor: Cursor, boxes: dict[float, Boxes], one_moment: bool, guide: GuideEngine | None
    ) -> None:
        try:
            self.root = root = tk.Tk()
        except tk.TclError as error:
            raise HftrackError(
                f"--pick needs a screen ({error}); `hftrack frame` saves a picture to read a box from"
            ) from error
        self.cursor, self.boxes, self.accepted = cursor, boxes, False
        self.chosen, self._one_moment, self._corner = cursor.still, one_moment, (0.0, 0.0)
        self._guide, self._pressed = guide, (0, 0)
        self._readings: list[Mask] = []  # of the last click, which made this frame's last box
        self._reading = 0  # which of them is shown
        root.title(TITLE)
        self._canvas = tk.Canvas(root, highlightthickness=0, cursor="crosshair")
        self._canvas.pack(anchor="nw")
        bar, self._status = tk.Frame(root), tk.Label(root, anchor="w")
        bar.pack(fill="x")
        self._status.pack(fill="x")
        actions = {label: (key, partial(self._move, by)) for label, (key, by) in _MOVES.items()}
        for label, (key, action) in (actions | {"Undo": ("<BackSpace>", self._undo)}).items():
            tk.Button(bar, text=label, command=action, padx=6).pack(side="left")
            root.bind(key, lambda _, action=action: action())  # type: ignore[misc]
        tk.Button(bar, text="Done", command=self._accept).pack(side="right")
        root.bind("<Return>", lambda _: self._accept())
        root.bind("<Escape>", lambda _: root.destroy())
        self._canvas.bind("<ButtonPress-1>", self._press)
        self._canvas.bind("<B1-Motion>", self._drag)
        self._canvas.bind("<ButtonRelease-1>", self._release)
        self._show()
        root.focus_force()

    def _show(self, note: str = _HELP) -> None:
        still, root = self.cursor.still, self.root
        height, width = still.image.shape[:2]
        fit = min(0.9 * root.winfo_screenwidth() / width, 0.75 * root.winfo_screenheight() / height)
        self._zoom = fit if fit < 1 else min(int(fit), max(800 // width, 1))
        how = cv2.INTER_AREA if fit < 1 else cv2.INTER_NEAREST
        image = cv2.resize(still.image, None, fx=self._zoom, fy=self._zoom, interpolation=how)
        self._photo = ImageTk.PhotoImage(Image.fromarray(image[..., ::-1] if image.ndim == 3 else image))
        self._canvas.delete("all")
        self._canvas.configure(width=image.shape[1], height=image.shape[0])
        self._canvas.create_image(0, 0, image=self._photo, anchor="nw")
        for id, box in enumerate(self.boxes.get(_place(still), []), 1):
            self._outline(box, str(id), "box")
        for line in outline(self._readings[self._reading], (width, height)) if self._readings else ():
            points = ((line.reshape(-1, 2) + 0.5) * self._zoom).ravel().tolist()
            self._canvas.create_polygon(*points, *points[:2], fill="", outline="white", width=2)
        self._status.configure(text=f"{still.caption} | {note}")

    def _outline(self, box: tuple[float, ...], text: str, tag: str) -> None:
        x, y, w, h = (value * self._zoom for value in box)
        if w > 0:  # not NaN
            self._canvas.create_rectangle(x, y, x + w, y + h, outline="#3ce650", width=2, tags=tag)
            label = self._canvas.create_text(x, y + h + 2, text=text, anchor="nw", tags=tag)
            self._canvas.create_rectangle(self._canvas.bbox(label), fill="#3ce650", width=0, tags=tag)
            self._canvas.tag_raise(label)

    def _move(self, by: float) -> None:
        self._readings = []
        try:
            if isinstance(by, float):
                self.cursor.seek(self.cursor.still.seconds + by)
            elif by < 0:
                self.cursor.back()
            else:
                self.cursor.forward()
        except HftrackError as error:
            self._show(str(error))
        else:
            self._show()

    def _point(self, event: tk.Event) -> tuple[float, float]:
        height, width = self.cursor.still.image.shape[:2]
        return min(max(round(event.x / self._zoom), 0), width), min(
            max(round(event.y / self._zoom), 0), height
        )

    def _dragged(self, event: tk.Event) -> tuple[float, ...]:
        (left, right), (top, bottom) = map(sorted, zip(self._corner, self._point(event), strict=True))
        return left, top, right - left, bottom - top

    def _press(self, event: tk.Event) -> None:
        self._corner, self._pressed = self._point(event), (event.x, event.y)

    def _drag(self, event: tk.Event) -> None:
        box = self._dragged(event)
        self._canvas.delete("drag")
        self._outline(box, ",".join(map(str, box)), "drag")

    def _release(self, event: tk.Event) -> None:
        if math.dist(self._pressed, (event.x, event.y)) < _SLIP:
            self._show(self._click(event.x / self._zoom, event.y / self._zoom))
            return
        if min((box := self._dragged(event))[2:]) >= MIN_SIDE:
            self._readings = []
            self._add(box)
        self._show()

    def _click(self, x: float, y: float) -> str:
        """Take the object at a point, or its next reading. Returns what to tell the user."""
        if self._guide is None:
            return f"Drag a box: {NO_GUIDE}."
        boxes = self.boxes.get(_place(self.cursor.still), [])
        if self._readings and holds(Box(*boxes[-1]), x, y):
            self._reading = (self._reading + 1) % len(self._readings)
            boxes.pop()
        elif found := readings(self._guide, self.cursor.still.image, (x, y)):
            self._readings, self._reading = found, 0
        else:
            return f"Drag a box: {NOTHING_THERE.format(x, y)}."
        self._add(tuple(map(round, self._readings[self._reading].bounds() or ())))
        return (
            f"Outline {self._reading + 1} of {len(self._readings)}: click it again for the next. Enter ends."
        )

    def _add(self, box: tuple[float, ...]) -> None:
        self.chosen = still = self.cursor.still
        if self._one_moment and _place(still) not in self.boxes:
            self.boxes.clear()
        self.boxes.setdefault(_place(still), []).append(box)

    def _undo(self) -> None:
        self._readings = []
        if boxes := self.boxes.get(_place(self.cursor.still)):
            boxes.pop()
        self._show()

    def _accept(self) -> None:
        if not any(self.boxes.values()):
            self._show("Choose a target first.")
            return
        self.accepted = True
        self.root.destroy()


def _place(still: Still) -> float:
    return still.seconds if still.frame is None else still.frame


def _ask(window: _Window) -> _Window:
    window.root.mainloop()
    if not window.accepted:
        raise HftrackError("the window was closed without Done or Enter, so no box was taken")
    return window


def pick_start(
    recording: Recording, options: Options, start: float, guide: GuideEngine | None
) -> tuple[float, Boxes]:
    """The time from which to track, and the targets' boxes there."""
    if recording.live:
        raise HftrackError(
            "--pick needs a recording; for a camera, read a --point or --box from `hftrack frame`"
        )
    window = _ask(_Window(Cursor(partial(stills, recording, options), start), {}, True, guide))
    return window.chosen.seconds, window.boxes[_place(window.chosen)]


def pick_keys(
    recording: Recording, options: Options, keys: dict[int, Boxes], guide: GuideEngine | None
) -> dict[int, Boxes]:
    """The boxes of each frame, in the order of their ids, after the user has changed them."""
    known: dict[float, Boxes] = {frame: list(boxes) for frame, boxes in keys.items()}
    window = _ask(_Window(Cursor(partial(stills, recording, options), 0.0), known, False, guide))
    return {int(frame): boxes for frame, boxes in window.boxes.items() if boxes}
