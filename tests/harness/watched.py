"""Finding out, through inotify, whether anybody reads certain files."""

import ctypes
import os
import struct
from pathlib import Path

IN_ACCESS = 1
EVENT = struct.Struct("iIII")

_libc = ctypes.CDLL(None, use_errno=True)


class Watched:
    def __init__(self, *paths: Path):
        self._fd = _libc.inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)
        self._paths = {
            _libc.inotify_add_watch(self._fd, bytes(path), IN_ACCESS): path for path in paths
        }
        assert -1 not in self._paths, os.strerror(ctypes.get_errno())

    def __enter__(self) -> "Watched":
        return self

    def __exit__(self, *_: object) -> None:
        os.close(self._fd)

    def read(self) -> set[Path]:
        """The files that were read since the last call."""
        try:
            events = os.read(self._fd, 1 << 20)
        except BlockingIOError:
            return set()
        return {self._paths[watch] for watch, *_ in EVENT.iter_unpack(events)}
