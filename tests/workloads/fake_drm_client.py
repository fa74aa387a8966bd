"""Covers its own /proc/PID with that of a client which keeps 40 % of an NPU's two cores busy.

It holds the device twice. Run it in a mount namespace of its own, for SECONDS.
"""

import os
import subprocess
import sys
import time
from pathlib import Path

FDINFO = """drm-driver:\tfake_npu
drm-client-id:\t7
drm-pdev:\t0000:c5:00.1
drm-engine-npu:\t{busy} ns
drm-engine-capacity-npu:\t2
drm-total-memory:\t96 MiB
drm-resident-memory:\t65536 KiB
"""

cover = Path("cover").absolute()
(cover / "fd").mkdir(parents=True)
(cover / "fdinfo").mkdir()
for number in ("3", "4"):
    (cover / "fd" / number).symlink_to("/dev/accel/accel0")
    (cover / "fdinfo" / number).symlink_to("../current")
subprocess.run(["mount", "--bind", cover, f"/proc/{os.getpid()}"], check=True)

start = time.monotonic_ns()
while (elapsed := time.monotonic_ns() - start) < float(sys.argv[1]) * 1e9:
    (cover / "next").write_text(FDINFO.format(busy=int(2 * 0.4 * elapsed)))
    (cover / "next").replace(cover / "current")
    time.sleep(0.01)
