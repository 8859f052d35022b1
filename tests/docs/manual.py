"""Reads the manual's pages, and the blocks of code and the commands in them."""

import re
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = {path.stem: path for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
BLOCK = re.compile(r"^```(\w*)([^\n]*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"(gnn-sim|python|make|pip|pytest|ray) ")


@dataclass(frozen=True)
class Block:
    """Holds a fenced block. Its `marks` follow the language, and a rendered page does not show them.

    file=NAME   the reader saves the block under this name
    from=PATH   the block is a copy of this file of the repository
    needs=TOOL  the block needs a program that a user may not have
    """

    language: str
    marks: dict[str, str]
    code: str


def text_of(page: str) -> str:
    return PAGES[page].read_text("utf-8")


def prose_of(page: str) -> str:
    return BLOCK.sub("", text_of(page))


def blocks_of(page: str) -> list[Block]:
    found = BLOCK.findall(text_of(page))
    return [Block(language, dict(mark.split("=") for mark in marks.split()), code) for language, marks, code in found]


def spans_of(page: str) -> list[str]:
    """Gives each piece of code that stands within a sentence or a table."""
    return [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", prose_of(page))]


def commands_not_run(page: str) -> list[str]:
    """Gives the lines of the page's `console` blocks, and the commands that stand within its sentences."""
    lines = [line for block in blocks_of(page) if block.language == "console" for line in block.code.splitlines()]
    return lines + [span for span in spans_of(page) if COMMAND.match(span)]
