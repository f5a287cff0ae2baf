"""What a whole build says of itself."""

import re
from pathlib import Path


def test_it_counts_up_to_its_total_and_closes_with_times_and_how_to_install(run):
    said = run("build", "configured", "--engine=host").stderr
    started = re.findall(r"\[step (\d+) of (\d+)\] start  .*\n  log: (.*)", said)
    (total,) = {int(each[1]) for each in started}
    assert {int(each[0]) for each in started} == set(range(1, total + 1))
    assert all(Path(each[2]).is_file() for each in started)
    closing = said.partition("\nWall time: ")[2]
    for python in ("9", "10"):
        assert re.search(
            rf"Python 3.{python}:\n.*pip install .* ./wheelhouse/\S+-cp3{python}-", closing
        )


def test_doctor_passes_a_build_that_then_succeeds_and_needs_no_mirror_after_it(run):
    flags = ("hermetic", "--engine=host", "--python=3.9")
    run("doctor", *flags)
    run("build", *flags)
    assert "Ready to build" in run("doctor", *flags, TFWHEELS_PYPI_MIRROR="/gone").stdout
