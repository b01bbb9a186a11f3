"""`make bench`, or `make bench ARGS="fitting serving"` for some of the sections."""

import importlib
import sys
import tempfile
from pathlib import Path

from benchmarks.measuring import describe_machine

SECTIONS = (
    "accuracy",
    "text",
    "fitting",
    "l1",
    "margins",
    "serving",
    "monitoring",
    "pipeline",
    "uploads",
    "large",
    "heavy",
    "small_jobs",
    "survey",
)

if __name__ == "__main__":
    chosen = sys.argv[1:] or SECTIONS
    if unknown := set(chosen) - set(SECTIONS):
        sys.exit(f"No section {', '.join(unknown)}. Choose from {', '.join(SECTIONS)}.")
    describe_machine()
    for section in chosen:
        print(f"\n## {section}", flush=True)
        with tempfile.TemporaryDirectory(prefix="halfspace-bench-") as folder:
            importlib.import_module(f"benchmarks.{section}").run(Path(folder))
