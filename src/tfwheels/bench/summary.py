"""Sets out one bench run, and says what in it is a finding."""

from collections.abc import Iterator, Mapping

from tfwheels.bench import figures, report
from tfwheels.bench.report import NOTHING, Bar, Chart, Section
from tfwheels.bench.results import Agreement, Bench, Entrant, Heat, Profile
from tfwheels.errors import Error
from tfwheels.files import human_size

_INPUT = "input pipeline"


def sections(bench: Bench) -> Iterator[Section]:
    for heat in bench.heats:
        yield _timings(bench, heat)
        yield _wheels(heat)
        if profiled := {each.label: each.profile for each in heat.entrants if each.profile}:
            yield profiles(profiled, {}, emulated=bool(heat.emulated))


def disagreements(bench: Bench) -> Iterator[Error]:
    for entrant in (entrant for heat in bench.heats for entrant in heat.entrants):
        for timing in entrant.timings:
            if timing.agreement and not timing.agreement.holds:
                yield Error(
                    f"On {timing.model}, {entrant.wheel} and the stock wheel disagree: their "
                    f"outputs differ by {timing.agreement.difference:.2g}, and "
                    f"{timing.precision} allows {timing.agreement.tolerance:g}.",
                    "Do not ship it until you know why. Suspect its compiler flags first, or "
                    "else a model that magnifies rounding when it is fed noise.",
                )


def cpu(bench: Bench, heat: Heat) -> str:
    return (
        f"{heat.emulated} emulated on {bench.machine.cpu}" if heat.emulated else bench.machine.cpu
    )


def caveats(heat: Heat) -> list[str]:
    timings = [timing for entrant in heat.entrants for timing in entrant.timings]
    busy = "The machine was busy with other work, so these timings are not to be trusted."
    return [*heat.notes, *([busy] if any(map(figures.disturbed, timings)) else [])]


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


def _share(seconds: float | None, step: float) -> str:
    return NOTHING if seconds is None else f"{report.milliseconds(seconds)} ({seconds / step:.1%})"


def _timings(bench: Bench, heat: Heat) -> Section:
    rows = []
    for model in dict.fromkeys(each.model for one in heat.entrants for each in one.timings):
        for entrant in heat.entrants:
            timing = entrant.timing(model)
            speed_up = report.ratio(figures.speed_ups(entrant, heat).get(model))
            outputs = _agreement(timing.agreement) if timing else "failed"
            rows.append((model, entrant.label, report.speed(timing), speed_up, outputs))
    title = (
        f"{heat.product} on {cpu(bench, heat)} ({heat.arch}), "
        f"Python {heat.python}, {report.threads(bench.threads)}"
    )
    notes = [report.SPREAD, *([report.EMULATED] if heat.emulated else []), *caveats(heat)]
    return Section(title, ("model", "wheel", "speed", "speed-up", "outputs"), rows, notes)


def _agreement(agreement: Agreement | None) -> str:
    if not agreement:
        return NOTHING
    verdict, sign = ("agree", "<=") if agreement.holds else ("DISAGREE", ">")
    return f"{verdict} ({agreement.difference:.2g} {sign} {agreement.tolerance:g})"


def _wheels(heat: Heat) -> Section:
    rows = [
        (each.label, report.ratio(figures.overall(each, heat)), size(each, heat), each.wheel)
        for each in heat.entrants
    ]
    mean = "geometric mean" + (", emulated" if heat.emulated else "")
    return Section("", ("wheel", mean, "size", "file"), rows)


def size(entrant: Entrant, heat: Heat) -> str:
    if entrant.stock or not heat.stock:
        return human_size(entrant.size)
    return f"{human_size(entrant.size)} ({report.ratio(entrant.size / heat.stock.size)})"
