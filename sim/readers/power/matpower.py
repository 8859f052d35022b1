"""Reads the tables of a MATPOWER case file, of version 1 or 2. The file is a MATLAB program, and is never run."""

import math
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from sim.readers.files import ending, error, quoted, read_utf8

TABLES = ("baseMVA", "bus", "gen", "branch")

_BLOCK_COMMENT = re.compile(r"[ \t]*[%#]([{}])\s*")
_TEXT_OR_COMMENT = re.compile(r"""('[^']*'|"[^"]*")|(\.\.\.).*|[%#].*""")
_PUNCTUATION = re.compile(r"([\[\](){};,])")
_ASSIGNMENT = re.compile(r"(?:\w+\.)?(\w+)\s*=(.*)", re.DOTALL)
_HARMLESS = re.compile(r"function\b.*|end|endfunction|return|define_constants|\[[\w\s,~]*\]\s*=\s*idx_\w+")
_DIGITS = r"(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?"
_NUMBER = re.compile(rf"[-+]?({_DIGITS}|inf|nan)", re.IGNORECASE)
_FACTOR = rf"(?:[-+]?{_DIGITS}|[-+]?sqrt\({_DIGITS}\))"
_PRODUCT = re.compile(rf"{_FACTOR}(?:[*/]{_FACTOR})*", re.IGNORECASE)
_SETTING = re.compile(rf"(?!mpc\b)[a-z]\w*\s*=\s*([-+]?{_DIGITS}|true|false|'')")

# MATPOWER's distribution feeders are written in ohms and kilowatts, and end with these statements, which are
# given here without their spaces and commas.
_VOLTS = "Vbase=mpc.bus(1BASE_KV)*1e3"
_VOLT_AMPERES = "Sbase=mpc.baseMVA*1e6"
_OHMS = "mpc.branch(:[BR_RBR_X])=mpc.branch(:[BR_RBR_X])/(Vbase^2/Sbase)"
_KILOWATTS = "mpc.bus(:[PDQD])=mpc.bus(:[PDQD])/1e3"

Statement = list[tuple[int, str]]
"""A statement is a list of pieces, each with its line. Within brackets, a piece is a row of a matrix."""


def read_matpower(path: Path) -> tuple[dict[str, np.ndarray], dict[str, list[int]]]:
    """Returns each of TABLES as [rows, columns], and the line of each of its rows."""
    if ending(path) == ".mat":
        raise error(path, None, ".mat files are not read; in MATPOWER, write the case as text with savecase('case.m')")
    tables: dict[str, np.ndarray] = {}
    lines: dict[str, list[int]] = {}
    bases = set()
    for statement in _statements(path):
        line, first_piece = statement[0]
        text = " ".join(piece for _, piece in statement)
        assigned = _ASSIGNMENT.fullmatch(text)
        bare = re.sub(r"[\s,]", "", text[:200])
        if assigned and assigned[1] in TABLES:
            rows = [(line, first_piece.partition("=")[2]), *statement[1:]]
            tables[assigned[1]], lines[assigned[1]] = _matrix(path, assigned[1], rows)
        elif bare in (_VOLTS, _VOLT_AMPERES):
            bases.add(bare)
        elif bare == _OHMS and len(bases) == 2 and len(tables) == len(TABLES) and tables["bus"].shape[1] > 9:
            tables["branch"][:, 2:4] *= tables["baseMVA"][0, 0] / (tables["bus"][0, 9] ** 2 or np.nan)
        elif bare == _KILOWATTS and "bus" in tables:
            tables["bus"][:, 2:4] /= 1e3
        elif not (_HARMLESS.fullmatch(text) or _SETTING.fullmatch(text) or _sets_another_field(text)):
            reason = f"{quoted(text)} is MATLAB code, which may change the case and is not run"
            raise error(path, line, f"{reason}; write plain tables with MATPOWER's savecase")
    for name in TABLES:
        if name not in tables:
            raise error(path, None, f"not a MATPOWER case: it does not set mpc.{name}")
    return tables, lines


def _sets_another_field(text: str) -> bool:
    """Tells whether a statement sets a field on which the physics does not depend, such as the costs or the names."""
    field = re.match(r"\w+\.(\w+)[^=]*=|(areas|gencost)\s*=", text)
    return field is not None and field[1] not in TABLES


def _statements(path: Path) -> Iterator[Statement]:
    """Yields the file's statements. Outside brackets, one ends at a semicolon, a comma or the end of a line."""
    statement: Statement = []
    piece: list[str] = []
    depth = 0
    for line, code in _code_lines(path):
        for part in [*_PUNCTUATION.split(code), ";"]:
            if part in ("[", "(", "{"):
                depth += 1
            elif part in ("]", ")", "}"):
                depth -= 1
            if depth < 0:
                raise error(path, line, f"'{part}' closes a bracket that was never opened")
            if part != ";" and (part != "," or depth):
                piece.append(part)
                continue
            if text := "".join(piece).strip():
                statement.append((line, text))
            piece = []
            if statement and not depth:
                yield statement
                statement = []
    if statement:
        raise error(path, statement[0][0], "a bracket is never closed; the file may be cut short")


def _code_lines(path: Path) -> Iterator[tuple[int, str]]:
    """Yields each line's number and its code, without comments or quoted text. `...` joins a line to the next."""
    comment_depth = 0
    continued: list[str] = []
    for line, text in enumerate(read_utf8(path).split("\n"), 1):
        if mark := _BLOCK_COMMENT.fullmatch(text):
            comment_depth = max(0, comment_depth + (1 if mark[1] == "{" else -1))
        elif not comment_depth:
            code = _TEXT_OR_COMMENT.sub(lambda found: "''" if found[1] else found[2] or "", text)
            continued.append(code.removesuffix("..."))
            if not code.endswith("..."):
                yield line, " ".join(continued)
                continued = []


def _matrix(path: Path, name: str, pieces: Statement) -> tuple[np.ndarray, list[int]]:
    """Parses the value that is assigned to the table `name`. Returns it as [rows, columns], with each row's line."""
    lines = [line for line, _ in pieces]
    texts = [text for _, text in pieces]
    texts = [_join_products(text) if "/" in text or "*" in text else text for text in texts]
    texts[0] = texts[0].lstrip().removeprefix("[")
    texts[-1] = texts[-1].removesuffix("]")
    rows = [(line, cells) for line, text in zip(lines, texts, strict=True) if (cells := text.replace(",", " ").split())]
    if not rows:
        raise error(path, lines[0], f"{name} is empty")
    first_line, first_row = rows[0]
    for line, cells in rows:
        for cell in cells:
            if not (_NUMBER.fullmatch(cell) or _PRODUCT.fullmatch(cell)):
                reason = f"{quoted(cell)} is not a number or a plain fraction, and other formulas are not evaluated"
                raise error(path, line, f"{name}: {reason}")
        if len(cells) != len(first_row):
            raise error(path, line, f"{name}: {len(cells)} numbers, and line {first_line} has {len(first_row)}")
    return np.array([list(map(_value, cells)) for _, cells in rows]), [line for line, _ in rows]


def _join_products(text: str) -> str:
    """Removes the spaces around `*` and `/`, which in MATLAB do not part two cells."""
    return "".join(part.strip() for part in re.split(r"([*/])", text))


def _value(cell: str) -> float:
    """Works out a number, or a product such as `50/3` or `135/sqrt(3)`, from left to right."""
    if _NUMBER.fullmatch(cell):
        return float(cell)
    value = 1.0
    for operator, sign, root, digits in re.findall(rf"([*/]?)([-+]?)(sqrt\()?({_DIGITS})", cell.lower()):
        factor = math.sqrt(float(digits)) if root else float(digits)
        if sign == "-":
            factor = -factor
        value = value / (factor or math.nan) if operator == "/" else value * factor
    return value
