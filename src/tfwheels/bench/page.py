"""A report as one HTML file, with no script and nothing to fetch.

It is built as a tree, so that whatever a result file says ends up as text.
"""

from collections.abc import Iterable
from importlib.resources import files
from xml.etree.ElementTree import Element, SubElement, tostring

from tfwheels.bench.report import Chart, Section

TITLE = "tfwheels comparison"
_COLOURS = 6  # In page.css.
_ROW, _TOP, _THICKNESS = 38, 19, 12  # Pixels: a bar with its label, and the bar's place in that.


def page(sections: Iterable[Section]) -> str:
    html = Element("html", lang="en")
    head, body = _add(html, "head"), _add(html, "body")
    _add(head, "meta", charset="utf-8")
    _add(head, "meta", name="viewport", content="width=device-width, initial-scale=1")
    _add(head, "title", TITLE)
    _add(head, "style", files(__package__).joinpath("page.css").read_text(encoding="utf-8"))
    _add(body, "h1", TITLE)
    for section in sections:
        _section(_add(body, "section"), section)
    return f"<!DOCTYPE html>\n{tostring(html, encoding='unicode', method='html')}\n"


def _section(parent: Element, section: Section) -> None:
    _add(parent, "h2", section.title)
    table = _add(_add(parent, "div", class_="scrolls"), "table")
    header = _add(table, "tr")
    for cell in section.header:
        _add(_add(header, "th", cell), "small", section.legend.get(cell, ""))
    for cells in section.rows:
        row = _add(table, "tr")
        for cell in cells:
            _add(row, "td", cell, class_="finding" if cell in ("DISAGREE", "failed") else "")
    for note in section.notes:
        _add(parent, "p", note)
    grid = _add(parent, "div", class_="charts")
    for chart in section.charts:
        _chart(_add(grid, "figure"), chart)


def _chart(figure: Element, chart: Chart) -> None:
    """Lengths are percentages, so that bars fit any width and text keeps its size."""
    _add(_add(figure, "figcaption", chart.title), "small", chart.hint)
    ends = [bar.whisker[1] if bar.whisker else bar.value for bar in chart.bars]
    longest = max([*ends, chart.mark or 0]) or 1

    def x(value: float) -> str:
        return f"{max(0, 100 * value / longest):.2f}%"

    svg = _add(figure, "svg", width="100%", height=_ROW * len(chart.bars))
    for index, bar in enumerate(chart.bars):
        row = _add(svg, "g", transform=f"translate(0 {_ROW * index})")
        _add(row, "title", f"{bar.label}: {bar.text}")
        clipped = _add(row, "svg", width="72%", height=_TOP)
        _add(clipped, "text", bar.label, y=_TOP - 5)
        _add(row, "text", bar.text, x="100%", y=_TOP - 5, class_="value")
        colour = f"series{bar.series % _COLOURS}" + (" muted" if bar.muted else "")
        for width, kind in (("100%", "track"), (x(bar.value), colour)):
            _add(row, "rect", y=_TOP, width=width, height=_THICKNESS, rx=2, class_=kind)
        if bar.whisker:
            middle = _TOP + _THICKNESS // 2
            _add(row, "line", x1=x(bar.whisker[0]), x2=x(bar.whisker[1]), y1=middle, y2=middle)
        if chart.mark:
            at = x(chart.mark)
            _add(row, "line", x1=at, x2=at, y1=_TOP - 2, y2=_TOP + _THICKNESS + 2)


def _add(parent: Element, tag: str, text: str = "", **attributes: object) -> Element:
    given = {name.rstrip("_"): str(value) for name, value in attributes.items() if value != ""}
    element = SubElement(parent, tag, given)
    element.text = text
    return element
