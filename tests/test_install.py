"""The script that `make serve` runs to find a Redis."""

import shutil
import subprocess

import pytest

from tests.harness import ROOT


@pytest.mark.parametrize(
    ("version", "accepted"), [("6.0.16", False), ("7.0.15", True), ("10.0.0", True)]
)
def test_only_a_redis_that_can_run_halfspace_is_accepted(tmp_path, version, accepted):
    (server := tmp_path / "redis-server").write_text(f"#!/bin/sh\necho Redis server v={version}")
    server.chmod(0o700)
    for program in ("cat", "dirname", "grep"):
        (tmp_path / program).symlink_to(shutil.which(program))
    result = subprocess.run(
        [ROOT / "scripts" / "install-redis"],
        cwd=tmp_path,
        env={"PATH": str(tmp_path)},
        capture_output=True,
        text=True,
    )
    assert (result.returncode == 0, "7.0 or later" in result.stderr) == (accepted, not accepted)
