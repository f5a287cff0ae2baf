"""Sets out one bench run, and says what in it is a finding."""

import statistics
from collections.abc import Iterator, Mapping

from tfwheels.bench import figures, report
from tfwheels.bench.report import NOTHING, Bar, Chart, Section
from tfwheels.bench.results import Agreement, Bench, Profile, TimedGroup, TimedWheel, Timing
from tfwheels.errors import Error
from tfwheels.files import human_size

_INPUT = "input pipeline"


def sections(bench: Bench) -> Iterator[Section]:
    for group in bench.every_group:
        yield _timings(bench, group)
        yield _wheels(group)
        if profiled := {each.label: each.profile for each in group.wheels if each.profile}:
            yield profiles(profiled, {}, emulated=bool(group.emulated))
        for wheel in group.wheels:
            yield from (_operators(it, wheel, group) for it in wheel.timings if it.operators)


def disagreements(bench: Bench) -> Iterator[Error]:
    for wheel in (
        wheel for group in bench.every_group for wheel in group.wheels if not wheel.stock
    ):
        for timing in wheel.timings:
            if timing.agreement and not timing.agreement.holds:
                yield Error(
                    f"On {timing.model}, {wheel.wheel} and the stock wheel disagree: their "
                    f"outputs differ by {timing.agreement.difference:.2g}, and "
                    f"{timing.precision} allows {timing.agreement.tolerance:g}.",
                    "Do not ship it until you know why. Suspect its compiler flags first, or "
                    "else a model that magnifies rounding when it is fed noise.",
                )


def cpu(bench: Bench, group: TimedGroup) -> str:
    return (
        f"{group.emulated} emulated on {bench.machine.cpu}" if group.emulated else bench.machine.cpu
    )


def caveats(group: TimedGroup) -> list[str]:
    timings = [timing for wheel in group.wheels for timing in wheel.timings]
    busy = "The machine was busy with other work, so these timings are not to be trusted."
    return [*group.notes, *([busy] if any(map(figures.disturbed, timings)) else [])]


def profiles(
    columns: Mapping[str, Profile], legend: Mapping[str, str], *, emulated: bool
) -> Section:
    """A column for each profile, and a row for each op that is among the costliest in any."""
    costs = [{_INPUT: each.input_seconds, **each.ops} for each in columns.values()]
    steps = [each.step_seconds for each in columns.values()]
    rows = [["whole step", *map(report.milliseconds, steps)]]
    for name in dict.fromkeys(name for cost in costs for name in cost):
        rows.append([name, *map(_share, (cost.get(name) for cost in costs), steps)])
    charts = [
        Chart(
            label,
            legend.get(label, ""),
            [Bar(op, time, _share(time, step), muted=op == _INPUT) for op, time in cost.items()],
        )
        for label, cost, step in zip(columns, costs, steps, strict=True)
    ]
    title = "Profile of a training step" + (", emulated" if emulated else "")
    notes = ["Ops that run at the same time can add up to more than the step."]
    return Section(title, ["", *columns], rows, notes, charts, legend)


def _operators(timing: Timing, wheel: TimedWheel, group: TimedGroup) -> Section:
    costs = sorted((timing.operators or {}).items(), key=lambda each: -each[1])
    total = sum(seconds for _, seconds in costs)
    rows = [(name, _share(seconds, total)) for name, seconds in costs if seconds]
    title = f"Time by operator: {timing.model} on {wheel.label}"
    notes = ["XNNPACK counts whole microseconds, so its smallest operators may be missing."]
    return Section(title + ", emulated" * bool(group.emulated), ("operator", "time"), rows, notes)


def _share(seconds: float | None, step: float) -> str:
    return NOTHING if seconds is None else f"{report.milliseconds(seconds)} ({seconds / step:.1%})"


def _timings(bench: Bench, group: TimedGroup) -> Section:
    rows = []
    for model in dict.fromkeys(each.model for one in group.wheels for each in one.timings):
        for wheel in group.wheels:
            timing = wheel.timing(model)
            speed_up = report.ratio(figures.speed_ups(wheel, group.stock).get(model))
            outputs = _agreement(timing.agreement) if timing else "failed"
            rows.append(
                (model, wheel.label, report.speed(timing), speed_up, outputs, *_costs(timing))
            )
    title = (
        f"{group.product} on {cpu(bench, group)} ({group.arch}), "
        f"Python {group.python}, {report.threads(group.threads or bench.threads)}"
    )
    notes = [report.SPREAD, *([report.EMULATED] if group.emulated else []), *caveats(group)]
    header = ("model", "wheel", "speed", "speed-up", "outputs", "load", "peak memory")
    return Section(title, header, rows, notes)


def _costs(timing: Timing | None) -> tuple[str, str]:
    if not (timing and timing.load_seconds and timing.peak_bytes):
        return NOTHING, NOTHING
    load = statistics.median(timing.load_seconds)
    return report.milliseconds(load), human_size(timing.peak_bytes)


def _agreement(agreement: Agreement | None) -> str:
    if not agreement:
        return NOTHING
    verdict, sign = ("agree", "<=") if agreement.holds else ("DISAGREE", ">")
    return f"{verdict} ({agreement.difference:.2g} {sign} {agreement.tolerance:g})"


def _wheels(group: TimedGroup) -> Section:
    others = [each for each in group.stocks if each is not group.stock and each.timings]
    rows = []
    for each in group.wheels:
        means = [report.ratio(figures.overall(each, stock)) for stock in (group.stock, *others)]
        rows.append((each.label, *means, size(each, group), each.wheel))
    mean = "geometric mean" + (", emulated" if group.emulated else "")
    against = [f"against {each.label}" for each in others]
    return Section("", ("wheel", mean, *against, "size", "file"), rows)


def size(wheel: TimedWheel, group: TimedGroup) -> str:
    if wheel.stock or not group.stock:
        return human_size(wheel.size)
    return f"{human_size(wheel.size)} ({report.ratio(wheel.size / group.stock.size)})"
