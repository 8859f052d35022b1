"""The units of length that a file or a key may state for its coordinates."""

from typing import Literal

Unit = Literal["m", "km", "ft", "mi", "degrees"]

KILOMETRES = {"mm": 1e-6, "cm": 1e-5, "m": 1e-3, "km": 1.0, "ft": 0.3048e-3, "mi": 1.609344}
_SPELLINGS = {
    "mm": "mm millimetre millimetres millimeter millimeters",
    "cm": "cm centimetre centimetres centimeter centimeters",
    "m": "m metre metres meter meters",
    "km": "km kilometre kilometres kilometer kilometers",
    "ft": "ft foot feet",
    "mi": "mi mile miles",
    "degrees": "° deg degree degrees",
}
UNIT_OF = {spelling: unit for unit, spellings in _SPELLINGS.items() for spelling in spellings.split()}
