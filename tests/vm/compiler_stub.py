#!/usr/bin/python3 -IS
"""Stands in for each compiler in an arm64 guest: see compilers.py."""

import base64
import json
import os
import sys
from pathlib import Path


def main() -> int:
    tool, *arguments = sys.argv
    request = {
        "tool": Path(tool).name,
        "arguments": arguments,
        "cwd": os.getcwd(),
        "cgo": os.environ.get("CGO_ENABLED", "1"),
    }
    with next(Path("/dev").glob("vport*p1")).open("r+b", buffering=0) as port:
        port.write(json.dumps(request).encode() + b"\n")
        with open(port.fileno(), "rb", closefd=False) as answers:
            answer = json.loads(answers.readline())

    sys.stdout.write(answer["stdout"])
    sys.stderr.write(answer["stderr"])
    if answer["product"]:
        product = Path(arguments[arguments.index("-o") + 1])
        product.write_bytes(base64.b64decode(answer["product"]))
        product.chmod(0o755)
    return int(answer["status"])


if __name__ == "__main__":
    sys.exit(main())
