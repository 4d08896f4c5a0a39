"""The files of a ROS 1 or ROS 2 bag, and the serialized messages in each."""

import shutil
import sqlite3
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryDirectory
from typing import Any
from urllib.parse import quote

from rosbags.rosbag1 import Reader as Ros1Reader
from rosbags.rosbag2.storage_mcap import McapReader
from rosbags.rosbag2.storage_sqlite3 import Sqlite3Reader

from hftrack_ros.recordings.bag_files import MCAP, ROS1, SQLITE, ZSTD, read_magic, zstd
from hftrack_ros.recordings.base import DamagedRecording, Message, Topic
from hftrack_ros.recordings.salvage import scan_mcap, scan_ros1
from hftrack_ros.recordings.salvage_sqlite import scan_sqlite

# By a file's first bytes: its name, its indexed reader, and the scan for when that fails.
_FORMATS: dict[bytes, tuple[str, Any, Any]] = {
    ROS1: ("ROS 1 bag", Ros1Reader, scan_ros1),
    MCAP: ("ROS 2 bag (mcap)", McapReader, scan_mcap),
    SQLITE: ("ROS 2 bag (sqlite3)", Sqlite3Reader, scan_sqlite),
}


class Storage:
    """One file. Whatever a reader raises on it counts as damage: their errors have no common class."""

    def __init__(self, path: Path) -> None:
        self.path = path
        magic, self._compressed = read_magic(path)
        self.kind, self._reader, self._scan = _FORMATS.get(magic, ("", None, None))
        self.definitions: dict[str, str] = {}  # by type, once `topics` has found them

    def topics(self) -> list[Topic]:
        """The topics that have messages."""
        counts: Counter[tuple[str, str]] = Counter()
        with suppress(Exception), self._open() as (path, reader):
            for connection in reader.connections if reader else ():
                counts[connection.topic, connection.msgtype] += connection.msgcount
                self.definitions[connection.msgtype] = connection.msgdef.data
            if not reader and self._scan:
                counts.update((message.topic, message.msgtype) for message in self._scan(path))
        return [Topic(*key, count) for key, count in counts.items() if count]

    def messages(self, topics: Collection[str]) -> Iterator[Message]:
        """These topics' messages as far as they can be read, then DamagedRecording if there were more."""
        try:
            with self._open() as (path, reader), ExitStack() as stack:
                if reader:
                    chosen = [each for each in reader.connections if each.topic in topics]
                    rows = stack.enter_context(closing(reader.messages(chosen))) if chosen else ()
                    messages = (Message(time, each.topic, each.msgtype, data) for each, time, data in rows)
                elif self._scan:
                    messages = (message for message in self._scan(path) if message.topic in topics)
                else:
                    raise EOFError("it does not start like a bag")
                for message in messages:
                    packed = self._reader is not Ros1Reader and message.data[:4] == ZSTD
                    yield message._replace(data=zstd.decompress(message.data)) if packed else message
        except Exception as error:
            raise DamagedRecording(
                f"{self.path}: is damaged: {str(error) or type(error).__name__}"
            ) from error

    @contextmanager
    def _open(self) -> Iterator[tuple[Path, Any]]:
        """The uncompressed file, and its open reader if the index is whole."""
        with ExitStack() as stack:
            path = self.path
            if self._compressed:
                plain = stack.enter_context(NamedTemporaryFile(prefix="hftrack-"))
                with suppress(EOFError, zstd.ZstdError), zstd.open(path) as file:
                    while block := file.read1(2**20):
                        plain.write(block)
                plain.flush()
                path = Path(plain.name)
            elif (log := Path(f"{path}-wal")).exists() and log.stat().st_size:
                # The recorder died with its latest messages in SQLite's log, which the reader ignores.
                folder = stack.enter_context(TemporaryDirectory(prefix="hftrack-"))
                shutil.copyfile(log, f"{folder}/bag-wal")
                path = shutil.copyfile(path, Path(folder, "bag"))
                with closing(sqlite3.connect(path)) as database:
                    database.execute("PRAGMA journal_mode = DELETE")
            try:
                as_uri = self._reader is Sqlite3Reader  # it puts the path into one as it stands
                reader = self._reader(Path(quote(bytes(path.resolve()))) if as_uri else path)
                reader.open()
                stack.callback(reader.close)
            except Exception:
                reader = None
            yield path, reader
