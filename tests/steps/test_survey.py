from tfwheels.steps.bazel.survey import query_options

ANNOUNCED = """\
INFO: Reading rc options for 'cquery' from /tree/.bazelrc:
  Inherited 'common' options: --experimental_repo_remote_exec
  Inherited 'build' options: --define a=b --experimental_cc_shared_library --repo_env A=1 -c opt
INFO: Found applicable config definition build:linux in file /tree/.bazelrc: --noenable_bzlmod
"""
HELP = """\
  --[no]announce_rc
  --config
  --[no]enable_bzlmod
  --[no]experimental_cc_shared_library
  --[no]experimental_repo_remote_exec
  --repo_env
"""


def test_the_query_reads_the_workspace_with_the_builds_options():
    given = ["--config=nonccl", "--copt=-O3", "--repo_env=TF_PYTHON_VERSION=3.11"]
    assert query_options(ANNOUNCED.splitlines(), given, HELP.splitlines()) == [
        "--experimental_repo_remote_exec",
        "--experimental_cc_shared_library",
        "--repo_env=A=1",
        "--noenable_bzlmod",
        "--repo_env=TF_PYTHON_VERSION=3.11",
    ]
