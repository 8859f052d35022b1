"""Finds a section's class by its `kind`, and imports it only then."""

import pkgutil
from collections.abc import Mapping
from typing import Any, Generic, TypeVar

from pydantic import ValidationInfo

from sim.errors import suggestion
from sim.section import Section, refuse

Base = TypeVar("Base", bound=Section)


class Registry(Generic[Base]):
    """`kinds` maps each name that users type to `module:Class`."""

    def __init__(self, what: str, kinds: Mapping[str, str]) -> None:
        self.what = what
        self.kinds = dict(kinds)

    def __getitem__(self, kind: str) -> type[Base]:
        section: type[Base] = pkgutil.resolve_name(self.kinds[kind])
        return section

    def __or__(self, kinds: Mapping[str, str]) -> "Registry[Base]":
        return Registry(self.what, self.kinds | dict(kinds))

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
        if kind not in self.kinds:
            refuse("kind", f"unknown {self.what} '{kind}'; {suggestion(kind, self.kinds)}")
        return self[kind].model_validate(values, context=info.context)
