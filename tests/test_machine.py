import pytest

from tfwheels.machine import Machine


@pytest.mark.parametrize(
    ("groups", "files"),
    [
        ("0::/a/b", {"a/memory.max": "1000", "a/b/memory.max": "max", "a/cpu.max": "50000 100000"}),
        (
            "4:memory:/a\n2:cpu,cpuacct:/",
            {
                "memory/a/memory.limit_in_bytes": "1000",
                "cpu/cpu.cfs_quota_us": "100000",
                "cpu/cpu.cfs_period_us": "100000",
            },
        ),
    ],
    ids=["cgroup-v2", "cgroup-v1"],
)
def test_a_limit_on_any_enclosing_cgroup_binds(tmp_path, groups, files):
    named = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (named | {"proc/self/cgroup": groups}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    machine = Machine.here(tmp_path)
    assert (machine.memory, machine.cores) == (1000, 1)
