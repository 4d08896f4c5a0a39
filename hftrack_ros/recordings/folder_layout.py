"""Where the images and the event file of a folder are, and which other files would change what is read."""

from pathlib import Path

from hftrack_ros.recordings.frame_times import gives_times
from hftrack_ros.recordings.pictures import IMAGE_SUFFIXES, find_images

_EVENT_FILES = tuple(
    f"events.{suffix}" for suffix in ("npz", "npy", "h5", "hdf5", "raw", "dat", "txt", "csv")
)
_FRAME_FOLDERS = ("frames", "images", "img", "img1", "imgs", "rgb", "data")


class FolderLayout:
    """Images, an event file, or both. The images may be in a subfolder, which then stands for the whole."""

    def __init__(self, path: Path) -> None:
        self._path = path.resolve()
        self._outer = self._path.parent if self._path.name in _FRAME_FOLDERS else self._path
        self.root = self._outer if self._outer != self._path and _event_file(self._outer) else path
        self.events = _event_file(self.root)
        inner = next(filter(find_images, (path / name for name in _FRAME_FOLDERS)), None)
        # One image beside the frames' folder or the events is a preview, as from `hftrack frame`.
        least = 2 if inner or _event_file(path) else 1
        self.images = path if len(find_images(path)) >= least else inner

    def would_read(self, path: Path) -> bool:
        """Whether a file or folder at this absolute path is read, or would be read if it were there."""
        event_files = [folder / name for folder in {self._path, self._outer} for name in _EVENT_FILES]
        frame_folders = [self._path / name for name in _FRAME_FOLDERS]
        if path in map(Path.resolve, event_files + frame_folders):
            return True
        if self.images and gives_times(path, self.images):
            return True
        if path.suffix.lower() in IMAGE_SUFFIXES:
            if path.parent in map(Path.resolve, frame_folders):
                return True
            if path.parent == self._path and (self.images or find_images(self._path)):
                return True
        links = filter(Path.is_symlink, find_images(self.images) if self.images and path.exists() else ())
        return path in map(Path.resolve, links)


def _event_file(folder: Path) -> Path | None:
    return next((folder / name for name in _EVENT_FILES if (folder / name).is_file()), None)
