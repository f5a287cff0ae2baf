"""Plans the wheels that let packages which require one of Google's names use ours."""

from collections.abc import Mapping, Sequence

from packaging.utils import canonicalize_name
from packaging.version import Version

from tfwheels import payload
from tfwheels.plan.inputs import Inputs
from tfwheels.plan.products.base import Goal
from tfwheels.plan.request import Request
from tfwheels.recipe.lock import WantWheel
from tfwheels.steps.base import Part, Step, only
from tfwheels.steps.package import Package
from tfwheels.steps.smoke_test import SmokeTest
from tfwheels.wheel import stand_in

# The release whose interpreter ours matches. At an equal version, installers prefer Google's
# wheel, because its tags are more exact.
_LITERT = "2.4.1"
_FLATBUFFERS = "flatbuffers==25.9.23"
_ABSENT = (
    *("aot", "compiled_model", "cpu_kernel_mode", "cpu_options", "environment", "gpu_options"),
    *("hardware_accelerator", "intel_openvino_options", "litert_model", "litert_wrapper"),
    *("model_runtime_info_pb2", "option_utils", "options", "profiling_info_pb2"),
    *("qualcomm_options", "tensor_buffer", "tflite", "tools", "vendors"),
)


def tensorflow(request: Request) -> list[Goal]:
    """It has no files, so there is nothing in it to test."""
    if canonicalize_name(request.distribution) == "tensorflow":
        return []
    version = Version(request.version).public
    needs = (f"{request.distribution}=={version}",)
    return [_goal(request, "tensorflow", _package(request, "tensorflow", version, needs, {}, {}))]


def litert(
    request: Request, inputs: Inputs, wheels: Sequence[Goal], schema: Part, licence: Part
) -> list[Goal]:
    name, package, folder = "ai-edge-litert", "ai_edge_litert", payload.FOLDER / "stand_in"
    sources = {"__init__": "__init__", "interpreter": "interpreter"}
    sources |= dict.fromkeys(_ABSENT, "absent")
    files: dict[str, Part | str] = {
        f"{package}/{module}.py": (folder / f"{source}.py")
        .read_text()
        .replace("@VERSION@", _LITERT)
        for module, source in sources.items()
    }
    files[f"{package}/schema_py_generated.py"] = schema
    needs = (f"{request.distribution}>={Version(request.version).public}", "flatbuffers>=2")
    last: Step = _package(request, name, _LITERT, needs, files, {"licenses/LICENSE": licence})
    for tested in only(SmokeTest, (goal.last for goal in wheels))[:1]:
        flatbuffers = inputs.fetch(WantWheel(_FLATBUFFERS, request.target, "3.11"))
        last = SmokeTest(
            title=f"test {name}",
            wheel=last,
            runtime=tested.runtime,
            alongside=((tested, *tested.alongside[-1], flatbuffers),),
            index=False,
            script=payload.smoke(package),
        )
    return [_goal(request, name, last)]


def _package(
    request: Request,
    name: str,
    version: str,
    needs: tuple[str, ...],
    files: Mapping[str, Part | str],
    dist_info: Mapping[str, Part],
) -> Package:
    """The tag names an architecture, or it would be a rival to Google's wheel on every other."""
    return Package(
        title=f"package {name}",
        name=name,
        version=version,
        tag=f"py3-none-{request.target.platform}",
        metadata={
            "Summary": f"Not Google's {name}: a stand-in by tfwheels for {request.distribution}",
            "Keywords": stand_in.KEYWORD,
            "License": "Apache-2.0",
            "Requires-Dist": needs,
        },
        files=files,
        dist_info=dist_info,
    )


def _goal(request: Request, name: str, last: Step) -> Goal:
    is_aside = request.target.arch.name in stand_in.SERVED_BY_GOOGLE
    return Goal(name, "", last, stands_in=True, folder=stand_in.ON_REQUEST * is_aside)
