"""Runs inside the guest: takes shell scripts from a virtio port, and answers with their results.

Each request and each answer is one line of JSON.
"""

import base64
import json
import subprocess
import tempfile
import time
from pathlib import Path


def answer(script: str, data: bytes) -> dict[str, int | str]:
    # Files rather than pipes, which a process left in the background would hold open.
    with tempfile.TemporaryFile() as stdout, tempfile.TemporaryFile() as stderr:
        result = subprocess.run(["sh", "-ec", script], input=data, stdout=stdout, stderr=stderr)
        stdout.seek(0)
        stderr.seek(0)
        return {
            "status": result.returncode,
            "stdout": stdout.read().decode(errors="replace"),
            "stderr": stderr.read().decode(errors="replace"),
        }


def main() -> None:
    while not (port := next(Path("/dev").glob("vport*"), None)):
        time.sleep(0.05)
    with port.open("r+b", buffering=0) as raw, open(raw.fileno(), "wb", closefd=False) as out:
        out.write(b"{}\n")
        out.flush()
        with open(raw.fileno(), "rb", closefd=False) as requests:
            for request in map(json.loads, requests):
                result = answer(request["script"], base64.b64decode(request["input"]))
                out.write(json.dumps(result).encode() + b"\n")
                out.flush()


if __name__ == "__main__":
    main()
