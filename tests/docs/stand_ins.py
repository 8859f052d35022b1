"""Stands in for the reader's own files, which the manual names but cannot supply."""

import re
from pathlib import Path


def make_stand_ins(text: str) -> None:
    """Makes an empty file for each input that the text names. Loading a scenario finds its files, and reads none."""
    for name in re.findall(r"\b\w+\.(?:csv|tntp|m)\b", text):
        Path(name).touch()
