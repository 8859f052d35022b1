"""What every section of a scenario has in common: strict keys, and a few field types."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any, ClassVar, NoReturn, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    WithJsonSchema,
    WrapValidator,
    model_validator,
)
from pydantic_core import PydanticCustomError

from sim.errors import suggestion


def refuse(key: str, reason: str) -> NoReturn:
    """Fail validation at `key`, below the section being validated."""
    error = PydanticCustomError("refused", "{reason}", {"reason": reason})
    raise ValidationError.from_exception_data("scenario", [{"type": error, "loc": (key,), "input": None}])


class Section(BaseModel):
    """A frozen part of a scenario. YAML scalars reach it as text, and each field's type says how to read them."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True, defer_build=True
    )

    one_of: ClassVar[tuple[str, ...]] = ()  # two keys, of which exactly one must be given

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, values: Any) -> Any:
        if isinstance(values, dict):
            valid = [field.alias or name for name, field in cls.model_fields.items()]
            for key in values:
                if key not in valid:
                    refuse(str(key), f"unknown key; {suggestion(str(key), valid)}")
        return values

    @model_validator(mode="after")
    def _one_choice(self) -> Self:
        if self.one_of and sum(getattr(self, key) is not None for key in self.one_of) != 1:
            refuse(self.one_of[0], "give either '{}' or '{}'".format(*self.one_of))
        return self

    def with_stated(self, names: Iterable[str]) -> Self:
        """Gives a copy in which only these fields count as given, so that an override works the others out anew."""
        section = self.model_copy()
        section.model_fields_set.intersection_update(names)
        return section

    def files(self) -> Iterator[Path]:
        """Every input file that this section, or one within it, names."""
        for _, value in self:
            for item in value if isinstance(value, list) else [value]:
                if isinstance(item, Section):
                    yield from item.files()
                elif isinstance(item, Path):
                    yield item


class Kinded(Section):
    """A section whose class is chosen by `kind`: a bundled name, or `file.py:Class` for the user's own."""

    kind: str

    @property
    def name(self) -> str:
        """The kind, without its file."""
        return self.kind.rpartition(":")[2]

    def files(self) -> Iterator[Path]:
        yield from super().files()
        if ":" in self.kind:
            yield Path(self.kind.rpartition(":")[0])


def _whole(value: Any) -> Any:
    """Let `1e4` stand for a whole number, and keep `True` from passing as one."""
    if isinstance(value, bool):
        return str(value)
    try:
        return float(value) if isinstance(value, str) and "e" in value.lower() else value
    except ValueError:
        return value


def locate(path: Path, info: ValidationInfo) -> Path:
    """The absolute path of an input, which is named relative to the scenario's file."""
    find = (info.context or {}).get("find", Path.resolve)
    found: Path = find(path.expanduser())
    if not found.is_file():
        raise ValueError(f"no such file: {found}")
    return found


def either(*choices: str) -> WrapValidator:
    """Gives a union one error that names the `choices`, in place of an error for each."""

    def validate(value: Any, handler: ValidatorFunctionWrapHandler) -> Any:
        try:
            return handler(value)
        except ValidationError:
            raise ValueError(f"must be {' or '.join(choices)}, not {value!r:.60}") from None

    return WrapValidator(validate)


Whole = Annotated[int, Field(ge=0, lt=2**63), BeforeValidator(_whole)]
Count = Annotated[int, Field(ge=1, lt=2**31), BeforeValidator(_whole)]
Steps = Annotated[int, Field(ge=0, le=10**6), BeforeValidator(_whole)]
Positive = Annotated[float, Field(gt=0)]
NonNegative = Annotated[float, Field(ge=0)]
Probability = Annotated[float, Field(ge=0, le=1)]
Label = Annotated[str, WithJsonSchema({"type": ["string", "number", "boolean"]})]
InputFile = Annotated[Path, AfterValidator(locate)]
