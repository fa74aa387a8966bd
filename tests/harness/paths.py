"""Where the project's files are."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
WORKLOADS = ROOT / "tests" / "workloads"
FLAMED = Path(os.environ.get("FLAMED", ROOT / "build" / "flamed")).resolve()
