"""Giving the sections of a linked program new contents, for files too big to build."""

import struct
from pathlib import Path

SECTION = struct.Struct("<IIQQQQIIQQ")
SYMBOL = struct.Struct("<IBBHQQ")
COMPRESSION_HEADER = struct.Struct("<IIQQ")
FLAGS, OFFSET, SIZE = 2, 4, 5
COMPRESSED = 0x800
ZLIB, ZSTD = 1, 2


class ElfEditor:
    def __init__(self, path: Path):
        self.path = path
        self._original = path.read_bytes()
        (table,) = struct.unpack_from("<Q", self._original, 40)
        count, names_index = struct.unpack_from("<HH", self._original, 60)
        places = [table + i * SECTION.size for i in range(count)]
        names = SECTION.unpack_from(self._original, places[names_index])[OFFSET]
        self._places = {self._name(names, place): place for place in places}

    def _name(self, names: int, place: int) -> str:
        start = names + SECTION.unpack_from(self._original, place)[0]
        return self._original[start : self._original.index(0, start)].decode()

    def contents(self, name: str) -> bytes:
        """As they were before any change."""
        header = SECTION.unpack_from(self._original, self._places[name])
        return self._original[header[OFFSET] : header[OFFSET] + header[SIZE]]

    def replace(self, name: str, contents: bytes, zeros: int = 0, flags: int = 0) -> None:
        """Moves the section to the end of the file, followed by a hole of `zeros` bytes."""
        header = list(SECTION.unpack_from(self._original, self._places[name]))
        header[OFFSET] = (self.path.stat().st_size + 7) // 8 * 8
        header[SIZE] = len(contents) + zeros
        header[FLAGS] |= flags
        with self.path.open("r+b") as file:
            file.seek(header[OFFSET])
            file.write(contents)
            file.truncate(header[OFFSET] + header[SIZE])
            file.seek(self._places[name])
            file.write(SECTION.pack(*header))

    def replace_compressed(self, name: str, method: int, packed: bytes, size: int) -> None:
        self.replace(name, COMPRESSION_HEADER.pack(method, 0, size, 1) + packed, flags=COMPRESSED)
