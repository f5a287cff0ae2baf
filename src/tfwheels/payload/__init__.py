"""Scripts that run on a target. They keep to the syntax and library of Python 3.6."""

from pathlib import Path

FOLDER = Path(__file__).parent


def smoke(*packages: str) -> str:
    """The smoke test of the first package that has one. Failing that, each is imported."""
    for script in (FOLDER / f"smoke_{package}.py" for package in packages):
        if script.exists():
            return script.read_text(encoding="utf-8")
    return "".join(f"__import__({package!r})\n" for package in packages)
