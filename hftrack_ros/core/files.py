"""Output files that never replace an input, and never stand half-written in place of a good one."""

import os
import shutil
import signal
import stat
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Protocol, runtime_checkable

from hftrack_ros.core.errors import HftrackError
from hftrack_ros.core.signals import handling
from hftrack_ros.core.urls import hide_url, is_url

PathLike = str | os.PathLike[str]


@runtime_checkable
class Reader(Protocol):
    """An input that looks for more files than its own path, as a recording does."""

    def would_read(self, path: Path) -> bool:
        """Whether a file or folder at this absolute path is read, or would be read if it were there."""


def check_output(path: PathLike, inputs: Iterable[PathLike | None] = ()) -> None:
    """Refuse an output that is read-only, or that would replace an input or become a part of one.

    Give a recording itself as an input, not its path: it knows which other files belong to it.
    """
    if is_url(os.fspath(path)):
        raise HftrackError(f"{hide_url(os.fspath(path))}: is a URL, and an output must be a file or a folder")
    # Either the output or a file of an input folder may be a link, so both of the output's names count.
    target, link = Path(path).resolve(), Path(path).parent.resolve() / Path(path).name
    folders = {*target.parents, *(folder.resolve() for folder in Path(os.path.abspath(path)).parents)}
    for given in filter(None, inputs):
        source = Path(os.path.expanduser(given)).resolve()
        both_exist = target.exists() and source.exists()
        if both_exist and (target.samefile(source) or target in source.parents or source in folders):
            raise HftrackError(f"{path}: writing here would overwrite the input {source}")
        if isinstance(given, Reader) and any(map(given.would_read, {target, link})):
            harm = "overwrite a part of" if target.exists() else "add a part to"
            raise HftrackError(f"{path}: writing here would {harm} the input {source}; choose another name")
    # The mode is looked at too, because root may write to any file.
    if target.is_file() and not (os.access(target, os.W_OK) and target.stat().st_mode & 0o222):
        raise HftrackError(f"{path}: is read-only; choose another name, or make it writable")


@contextmanager
def output_path(path: PathLike, inputs: Iterable[PathLike | None] = ()) -> Iterator[Path]:
    """Yield a scratch path with the same name, and move it to `path` only if the block succeeds.

    The block makes a file or a folder there. An existing file is replaced, and its mode and owner are kept.
    An existing folder is refused. A device or a pipe, such as /dev/stdout, is yielded as it is.
    """
    check_output(path, inputs)
    if Path(path).is_dir():
        raise HftrackError(f"{path}: is a folder that exists already; give a new name")
    if Path(path).exists() and not Path(path).is_file():
        yield Path(path)
        return
    target = Path(path).resolve()
    # By default these signals end Python at once, and the scratch folder would stay.
    fatal = [each for each in (signal.SIGTERM, signal.SIGHUP) if signal.getsignal(each) == signal.SIG_DFL]
    with handling(fatal, lambda number: sys.exit(128 + number)):
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            scratch = Path(tempfile.mkdtemp(prefix=".hftrack-", dir=target.parent))
        except OSError as error:
            raise HftrackError(f"{path}: cannot write here: {error.strerror}") from error
        try:
            yield scratch / target.name
            if target.is_file() and (scratch / target.name).is_file():
                _copy_permissions(target, scratch / target.name)
            os.replace(scratch / target.name, target)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


def _copy_permissions(old: Path, new: Path) -> None:
    status = old.stat()
    for owner in -1, status.st_uid:  # Anyone may keep a group of theirs, but only root the owner.
        with suppress(OSError):
            os.chown(new, owner, status.st_gid)
    with suppress(PermissionError):  # A FAT memory card has no modes.
        new.chmod(stat.S_IMODE(status.st_mode))
