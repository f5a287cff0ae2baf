"""A compiler that the kernel kills, as it does when memory runs out."""

import re

from miniature_lite import receipts

# GCC starts each of its passes through this, which dies in the pass's place until it is spared.
WRAPPER = """#!/bin/sh
case "$*" in *wrapper.c*)
    echo >> "$0.lives"
    [ "$(wc -l < "$0.lives")" -le {deaths} ] && kill -KILL $$
esac
exec "$@"
"""


def dying(folder, deaths):
    wrapper = folder / "wrapper"
    wrapper.write_text(WRAPPER.format(deaths=deaths))
    wrapper.chmod(0o755)
    return ("--python=3.12", "--bazel-flag=--copt=-wrapper", f"--bazel-flag=--copt={wrapper}")


def retries(done):
    return re.findall(r"killed for memory\. Going on with --jobs (\d+)", done.stderr)


def test_the_build_goes_on_with_fewer_jobs(site, tmp_path):
    done = site.build(tmp_path, "--jobs=8", *dying(tmp_path, deaths=2))
    assert retries(done) == ["4", "2"]
    assert receipts(tmp_path)["3.12"]["status"] == "passed"


def test_it_gives_up_when_one_job_is_too_many(site, tmp_path):
    done = site.build(tmp_path, "--jobs=2", *dying(tmp_path, deaths=99), status=1)
    assert retries(done) == ["1"]
    assert "Killed signal terminated program" in done.stderr
    assert not receipts(tmp_path)
