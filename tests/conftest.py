import os
import subprocess
import sys

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=50,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture
def tfwheels(tmp_path):
    """Run the real command in tmp_path. Whatever it is given, it may not show a traceback."""

    def run(*arguments, env=None, **options):
        done = subprocess.run(
            [sys.executable, "-m", "tfwheels", *map(str, arguments)],
            env=os.environ | {name: str(value) for name, value in (env or {}).items()},
            **{"cwd": tmp_path, "capture_output": True, "text": True} | options,
        )
        assert "Traceback (most recent call last)" not in str(done.stderr), done.stderr
        return done

    return run
