"""What `bench` and `compare` share."""

from collections.abc import Iterable

from tfwheels.bench.report import Section
from tfwheels.cli import output


def show(sections: Iterable[Section]) -> None:
    for section in sections:
        if section.title:
            output.result(section.title)
        output.table(section.header, section.rows)
        for note in section.notes:
            output.result(note)
        output.result("")
