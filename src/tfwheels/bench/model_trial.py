"""Says whether a user's model runs on a wheel, on which kernels, and with the right outputs."""

import re
from array import array
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import msgspec

from tfwheels import payload
from tfwheels.bench import figures
from tfwheels.errors import Error
from tfwheels.steps.runtime import Sandbox

# The reference kernels add up in another order than any fast ones.
_TOLERANCES = figures.TOLERANCES | {"float": 1e-3}
_REGISTERED = {
    *("AudioSpectrogram", "Mfcc", "NumericVerify", "TFLite_Detection_PostProcess"),
    *("Convolution2DTransposeBias", "MaxPoolingWithArgmax2D", "MaxUnpooling2D"),  # In XNNPACK.
}
_REMEDIES = {
    "Flex": "Those are operators of full TensorFlow, which Lite runs only through Flex. Convert "
    "the model without SELECT_TF_OPS, or run it with tf.lite in full TensorFlow.",
    "edgetpu-": "It was compiled for the Edge TPU. Load libedgetpu.so.1 with load_delegate(), or "
    "use the model as it was before edgetpu_compiler.",
    "": "Get the kernels from the model's makers, and give their registerer to "
    "InterpreterWithCustomOps. Or convert the model without allow_custom_ops.",
}


@dataclass(frozen=True)
class _Report:
    """What payload/try_model.py writes."""

    stage: str = "start"
    error: str = ""
    custom: tuple[str, ...] = ()
    precision: str = "float"
    operators: int = 0
    outside: tuple[str, ...] = ()
    shapes: tuple[list[int], ...] = ()
    outputs: int = 0


def try_model(sandbox: Sandbox, model: Path) -> Iterator[str | Error]:
    """Lines for the user, and what is wrong."""
    (file := sandbox.folder / "report.json").unlink(missing_ok=True)
    scripts = [(payload.FOLDER / f"{name}.py") for name in ("try_model", "bench_inference")]
    for script in scripts:
        (sandbox.folder / script.name).write_bytes(script.read_bytes())
    result = sandbox.python(f"./{scripts[0].name}", sandbox.site, model)
    report = msgspec.json.decode(file.read_bytes() if file.exists() else b"{}", type=_Report)
    why = report.error.partition("\n")[0] or f"the process ended with status {result.status}."
    if report.stage not in ("reference", "done"):
        yield from _refusals(model, report, why)
        return
    yield f"It loads, and runs on inputs of {', '.join(map(str, report.shapes)) or 'no shape'}."
    counts = ", ".join(f"{n} {name}" for name, n in Counter(report.outside).most_common())
    yield (
        f"Of its {report.operators} operators, XNNPACK does not take these: {counts}."
        if counts
        else f"XNNPACK takes all of its {report.operators} operators."
    )
    if report.stage == "reference":
        yield f"Its outputs were not checked, as the reference kernels cannot run it: {why}"
        return

    def outputs(name: str) -> list["array[float]"]:
        files = (sandbox.folder / f"{name}-{index}.f8" for index in range(report.outputs))
        return [array("d", each.read_bytes()) for each in files]

    found = figures.difference(outputs("usual"), outputs("reference"))
    allowed = _TOLERANCES[report.precision]
    if report.precision == "int8":  # Some models magnify a rounding, as a softmax does near a tie.
        allowed = max(allowed, 2 * figures.difference(outputs("nudged"), outputs("reference")))
    figure = f"they differ by {found:.2g}, and {allowed:.2g} is allowed."
    if found <= allowed:
        yield f"On noise, its outputs agree with the reference kernels: {figure}"
    else:
        yield Error(
            f"The outputs of {model.name} disagree with the reference kernels: {figure}",
            "Compare them on your own inputs, with OpResolverType.BUILTIN_REF. A model that picks "
            "the best of near-equal scores can differ on noise and still be sound.",
        )


def _refusals(model: Path, report: _Report, why: str) -> Iterator[Error]:
    lacking = [name for name in report.custom if name not in _REGISTERED]
    if lacking and re.search(r"unresolved custom op|Select TensorFlow op", report.error):
        for prefix, remedy in _REMEDIES.items():
            if names := [name for name in lacking if name.startswith(prefix)]:
                lacking = [name for name in lacking if name not in names]
                yield Error(
                    f"{model.name} needs {', '.join(names)}, which the wheel lacks.", remedy
                )
    elif "Didn't find op" in why:
        remedy = "It is newer than the wheel. Build a later Lite, or use an earlier converter."
        yield Error(f"{model.name} does not load: {why}", remedy)
    elif report.stage == "run":
        remedy = "It was given noise. If it needs inputs of a certain kind, try it with your own."
        yield Error(f"{model.name} loads, but does not run: {why}", remedy)
    else:
        yield Error(f"{model.name} does not load: {why}", "Download or convert it again.")
