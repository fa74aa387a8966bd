"""stalling_fuse.py FILE MOUNTPOINT: serves FILE under any name, until SIGUSR1 makes it go silent.

It goes on taking requests, so that not even SIGKILL frees whoever waits for an answer.
"""

import ctypes
import errno
import os
import signal
import stat
import struct
import sys
from pathlib import Path

LOOKUP, FORGET, GETATTR, OPEN, READ, STATFS, RELEASE, FLUSH = 1, 2, 3, 14, 15, 17, 18, 25
INIT, INTERRUPT, BATCH_FORGET = 26, 36, 42
ROOT, FILE = 1, 2
KEEP_CACHE = 2
REQUEST_HEADER_SIZE = 40

contents = Path(sys.argv[1]).read_bytes()
silent = False


def go_silent(*_: object) -> None:
    global silent
    silent = True
    print("silent", flush=True)


def attributes(node: int) -> bytes:
    mode = (stat.S_IFDIR if node == ROOT else stat.S_IFREG) | 0o755
    return struct.pack("6Q10I", node, len(contents), 0, 1, 1, 1, 0, 0, 0, mode, 1, 0, 0, 0, 0, 0)


def answer(opcode: int, node: int, body: bytes) -> bytes | None:
    if opcode == READ:
        offset, size = struct.unpack_from("QI", body, 8)
        return contents[offset : offset + size]
    return {
        INIT: struct.pack("4I2HI40x", 7, 31, 0, 0, 0, 0, 4096),
        LOOKUP: struct.pack("4Q2I", FILE, 0, 0, 0, 0, 0) + attributes(FILE),
        GETATTR: bytes(16) + attributes(node),
        OPEN: struct.pack("Q2I", 0, KEEP_CACHE, 0),
        STATFS: bytes(80),
        FLUSH: b"",
        RELEASE: b"",
    }.get(opcode)


def main() -> None:
    signal.signal(signal.SIGUSR1, go_silent)
    device = os.open("/dev/fuse", os.O_RDWR)
    options = f"fd={device},rootmode=40000,user_id=0,group_id=0,allow_other".encode()
    libc = ctypes.CDLL(None, use_errno=True)
    if libc.mount(b"stalling", os.fsencode(sys.argv[2]), b"fuse", 0, options) != 0:
        raise OSError(ctypes.get_errno(), "mount")
    print("mounted", flush=True)

    while request := os.read(device, 1 << 17):
        _, opcode, unique, node = struct.unpack_from("2I2Q", request)
        if silent or opcode in (FORGET, BATCH_FORGET, INTERRUPT):
            continue
        body = answer(opcode, node, request[REQUEST_HEADER_SIZE:])
        error = -errno.ENOSYS if body is None else 0
        os.write(device, struct.pack("IiQ", 16 + len(body or b""), error, unique) + (body or b""))


main()
