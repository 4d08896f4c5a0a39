"""The benchmarks with real events: labelled image files, and the aedat4 they were exported from."""

from pathlib import Path

from hftrack_ros.core.errors import HftrackError
from hftrack_ros.datasets.exported import ExportedImages
from hftrack_ros.datasets.footage import Footage, ImageFiles, frame_number, list_images
from hftrack_ros.datasets.labels import Truth, read_boxes, read_numbers, read_text
from hftrack_ros.datasets.sequence import Sequence

COESOT_UNSCORED = "dvSave-2022_03_21_11_09_50"  # in the download, but not in the toolkit's list


class EventSequence(Sequence):
    recorded_events = True

    def _flagged(self, file: str) -> Truth:
        """Despite these files' names, 1 means present."""
        rows = read_boxes(self.label_file)
        return Truth(rows, read_numbers(self._beside(file), len(rows)) == 0)

    def _with_events(self, files: list[Path], first: int, ahead: bool = False) -> Footage:
        recordings = sorted(file for file in self.folder.glob("[!.]*") if file.suffix.lower() == ".aedat4")
        return ExportedImages(files, recordings[0], first, ahead) if recordings else ImageFiles(files)


class VisEvent(EventSequence):
    """Frames before the target first appears are left out, as they are in the toolkit's labels."""

    benchmark = "visevent"

    def _read_truth(self) -> Truth:
        whole = self._flagged("absent_label.txt")
        start = int(whole.present.argmax())
        return Truth(whole.rows[start:], whole.hidden[start:])

    def _open_footage(self) -> Footage:
        files, labels = list_images(self.folder / "vis_imgs"), len(read_boxes(self.label_file))
        if len(files) != labels:
            raise HftrackError(f"{self.label_file}: has {labels} boxes for {len(files)} frames")
        files = files[labels - len(self.truth) :]
        return self._with_events(files, frame_number(files[0]))


class Coesot(EventSequence):
    benchmark = "coesot"

    def _read_truth(self) -> Truth:
        return self._flagged("absent.txt")

    def _open_footage(self) -> Footage:
        return self._with_events(list_images(self.folder / f"{self.folder.name}_aps"), 0)


class Fe108(EventSequence):
    """By this benchmark's convention, a frame's events are those up to the next frame."""

    benchmark = "fe108"

    def _open_footage(self) -> Footage:
        return self._with_events(list_images(self.folder / "img"), self._offset(), ahead=True)

    def _offset(self) -> int:
        """The first image's place in the aedat4, from `pair.txt`. Without it, the images are compared."""
        tables = [parent / "pair.txt" for parent in self.folder.parents[:2]]
        lines = [
            line.split() for table in tables if table.is_file() for line in read_text(table).splitlines()
        ]
        offsets = [line[-1] for line in lines if line[:1] == [self.folder.name] and line[-1].isdecimal()]
        return int(offsets[0]) if offsets else 0
