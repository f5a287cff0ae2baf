"""`compare`: the results of several machines, side by side."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from tfwheels.bench import comparison, files, page
from tfwheels.cli import output, sections
from tfwheels.cli.options import expanded
from tfwheels.cli.verb import verb
from tfwheels.errors import Error
from tfwheels.files import atomic, claim


@verb("Measure", "pi4.json pi5.json --out boards.html")
def compare(
    result: Annotated[
        Sequence[str], "[--result] FILE", "Bench files or wheels' receipts, from any machine."
    ] = (),
    out: Annotated[str, "--out FILE", "The page (default: ./comparison.html)."] = "comparison.html",
) -> None:
    """Set bench results, profiles and receipts side by side, here and on an HTML page."""
    if not result:
        raise Error("There is nothing to compare.", files.REMEDY)
    read = {name: files.read(Path(name)) for name in expanded(result)}
    tables = list(comparison.sections(read))
    claim(Path(out), b"<!DOCTYPE html>.*" + page.TITLE.encode())
    with atomic(Path(out)) as partial:
        partial.write_text(output.plain(page.page(tables)), encoding="utf-8")
    sections.show(tables)
    output.result(f"Page: {out}")
