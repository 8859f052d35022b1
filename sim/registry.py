"""Finds a section's class by its `kind`, and imports it only then."""

import pkgutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Generic, TypeVar

from pydantic import ValidationInfo

from sim.errors import suggestion
from sim.scenario import own_code
from sim.section import Section, locate, refuse

Base = TypeVar("Base", bound=Section)


class Registry(Generic[Base]):
    """`kinds` maps each name that users type to `module:Class`. The user's own must derive from `base`, if any."""

    def __init__(self, what: str, kinds: Mapping[str, str], base: type[Base] | None = None) -> None:
        self.what, self.kinds, self.base = what, dict(kinds), base

    def __getitem__(self, kind: str) -> type[Base]:
        section: type[Base] = pkgutil.resolve_name(self.kinds[kind])
        return section

    def __or__(self, kinds: Mapping[str, str]) -> "Registry[Base]":
        return Registry(self.what, self.kinds | dict(kinds), self.base)

    def validate(self, values: Any, info: ValidationInfo) -> Any:
        if isinstance(values, Section):
            return values
        if isinstance(values, str):
            values = {"kind": values}
        if not isinstance(values, dict):
            raise ValueError(f"a {self.what} is a mapping with a 'kind'")
        if "kind" not in values:
            refuse("kind", f"missing; one of {', '.join(self.kinds)}")
        kind = str(values["kind"])
        if ".py:" in kind and self.base is not None:
            file, _, name = kind.rpartition(":")
            try:
                path = locate(Path(file), info)
                section = own_code.section(path, name, self.base)
            except ValueError as error:
                refuse("kind", str(error))
            return section.model_validate(values | {"kind": f"{path}:{name}"}, context=info.context)
        if kind not in self.kinds:
            refuse("kind", f"unknown {self.what} '{kind}'; {suggestion(kind, self.kinds)}")
        return self[kind].model_validate(values, context=info.context)
