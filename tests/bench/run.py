"""run.py [NAME [ARGUMENT...]]: runs bench_NAME.py, or every benchmark in turn."""

import os
import platform
import re
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent


def describe_machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return (
        f"{os.cpu_count()} CPUs ({model[1] if model else platform.machine()}), "
        f"Linux {platform.release()}, load average {os.getloadavg()[0]:.1f}"
    )


def main(arguments: list[str]) -> int:
    scripts = {path.stem.removeprefix("bench_"): path for path in sorted(HERE.glob("bench_*.py"))}
    if arguments and arguments[0] not in scripts:
        print(f"no benchmark '{arguments[0]}'. There are: {', '.join(scripts)}", file=sys.stderr)
        return 2

    print(describe_machine())
    environment = os.environ | {"PYTHONPATH": str(HERE.parent), "PYTHONUNBUFFERED": "1"}
    failed = []
    for name in arguments[:1] or scripts:
        print(f"\n== {name}", flush=True)
        command = [sys.executable, scripts[name], *arguments[1:]]
        if subprocess.run(command, env=environment, check=False).returncode != 0:
            failed.append(name)
    if failed:
        print(f"\nfailed: {', '.join(failed)}", file=sys.stderr)
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
