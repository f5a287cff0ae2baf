import pytest
from wheel_builders import make_wheel

from tfwheels.errors import Error
from tfwheels.executor import Host
from tfwheels.steps.assemble import Assemble, Patch
from tfwheels.store.uv import uv_pip
from tfwheels.target import ARCHES, Target

PATCH = Patch("a.patch", "--- a/f.c\n+++ b/f.c\n@@ -1,2 +1,2 @@\n one\n-two\n+three\n")


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_a_patch_applies_whatever_the_files_line_ends(end, runner):
    step = Assemble(title="patch", texts={"f.c": f"one{end}two{end}"}, patches=(PATCH,))
    runner.ensure(step)
    assert (runner.results.path(step) / "f.c").read_bytes() == f"one{end}three{end}".encode()


def test_a_patch_that_does_not_apply_is_named(runner):
    with pytest.raises(Error) as raised:
        runner.ensure(Assemble(title="patch", texts={"f.c": "one\nfour\n"}, patches=(PATCH,)))
    assert "a.patch does not apply" in raised.value.errors[0].message


@pytest.mark.parametrize("arch", ARCHES)
def test_requirements_are_read_as_the_target_reads_them(arch, tmp_path):
    requires = [f'there; platform_machine == "{arch}"', f'absent; platform_machine != "{arch}"']
    for name, needs in (("ours", requires), ("there", [])):
        headers = [f"Requires-Dist: {each}" for each in needs]
        make_wheel(tmp_path, {f"{name}.py": b""}, name=name, tag="py3-none-any", headers=headers)
    arguments = ["install", f"--find-links={tmp_path}", f"--target={tmp_path}", "ours"]
    result = Host().run(uv_pip(arguments, Target(ARCHES[arch]), "3.11", None))
    assert result.status == 0, result.output
    assert (tmp_path / "there.py").exists()
