"""Reads the wheel's requirements from the syntax of setup.py, which is never run."""

import ast
import warnings
from collections.abc import Iterator
from contextlib import suppress

from packaging.requirements import InvalidRequirement, Requirement


def declared(setup: str) -> list[Requirement]:
    """Those in the first list called REQUIRED_PACKAGES. Later ones serve other kinds of wheel."""
    try:
        with warnings.catch_warnings(action="ignore"):  # Of escapes that Python no longer likes.
            statements = ast.parse(setup).body
    except (SyntaxError, ValueError):
        return []
    for statement in statements:
        match statement:
            case ast.Assign(targets=[ast.Name(id="REQUIRED_PACKAGES")], value=ast.List(elts=items)):
                return [each for item in items for each in _requirement(item)]
    return []


def _requirement(item: ast.expr) -> Iterator[Requirement]:
    match item:
        case ast.Constant(value=str(text)):
            with suppress(InvalidRequirement):
                yield Requirement(text)
        case ast.IfExp(body=usual) | ast.Call(ast.Name(id="standard_or_nightly"), [usual, _]):
            yield from _requirement(usual)
