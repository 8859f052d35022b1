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
    PrivateAttr,
    TypeAdapter,
    ValidationError,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    WithJsonSchema,
    WrapValidator,
    model_validator,
)
from pydantic_core import PydanticCustomError

from sim import own_modules
from sim.errors import suggestion


def refuse(key: str, reason: str) -> NoReturn:
    """Fails the validation at `key`, below the section that is being validated."""
    error = PydanticCustomError("refused", "{reason}", {"reason": reason})
    raise ValidationError.from_exception_data("scenario", [{"type": error, "loc": (key,), "input": None}])


def refuse_below(key: str, invalid: ValidationError) -> NoReturn:
    """Fails the validation for the first reason for which another section failed, as if that stood at `key`."""
    error = invalid.errors()[0]
    refuse(".".join([key, *map(str, error["loc"])]), error["msg"].removeprefix("Input "))


class Section(BaseModel):
    """A frozen part of a scenario. YAML scalars reach it as text, and each field's type says how to read them."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True, defer_build=True
    )

    one_of: ClassVar[tuple[str, ...]] = ()  # two keys, of which exactly one must be given

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, values: Any) -> Any:
        if isinstance(values, dict) and cls.model_config["extra"] == "forbid":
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

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Builds the class's schema in a process that only unpickles it. Older pydantic could not dump it otherwise."""
        type(self).model_rebuild(raise_errors=False, _parent_namespace_depth=0)
        super().__setstate__(state)

    def stated(self) -> dict[str, Any]:
        """Gives the keys that the section was given, without its defaults. Validating them makes it again."""
        fields = type(self).model_fields
        aliases = {name: field.alias or name for name, field in fields.items()}
        values = {name: getattr(self, name) for name in fields} | (self.model_extra or {})
        return {aliases.get(name, name): value for name, value in values.items() if name in self.model_fields_set}

    def with_stated(self, names: Iterable[str]) -> Self:
        """Gives a copy in which only these fields count as given, so that an override works the others out anew."""
        section = self.model_copy()
        section.model_fields_set.intersection_update(names)
        return section

    def sections(self) -> Iterator["Section"]:
        """Yields this section, and every section within it."""
        yield self
        for item in self._items():
            if isinstance(item, Section):
                yield from item.sections()

    def files(self) -> Iterator[Path]:
        """Yields every input file that this section, or one within it, names."""
        for item in self._items():
            if isinstance(item, Section):
                yield from item.files()
            elif isinstance(item, Path):
                yield item

    def _items(self) -> Iterator[Any]:
        """Yields the value of each key, or each entry if it is a list."""
        for _, value in self:
            yield from value if isinstance(value, list) else [value]


class Kinded(Section):
    """A section whose class is chosen by `kind`: a bundled name, `file.py:Class`, or `python:Class` for an object.

    One that is made in Python needs no `kind`. The scenario gives it that of its class.
    """

    kind: str = ""
    _own_module: str | None = PrivateAttr(None)  # the module that `file.py` was loaded as

    @property
    def name(self) -> str:
        """Gives the kind, without its file."""
        return self.kind.rpartition(":")[2]

    @property
    def is_bundled(self) -> bool:
        """Says whether the kind is one of ours, and not the user's own code."""
        return ":" not in self.kind

    def python_object(self) -> Any:
        """Gives what stood for `kind`, if that came from Python."""
        return type(self)

    def stated(self) -> dict[str, Any]:
        keys = super().stated()
        is_named = self._own_module is not None or (self.kind and self.is_bundled)
        return keys if is_named else keys | {"kind": self.python_object()}

    def files(self) -> Iterator[Path]:
        yield from super().files()
        if self._own_module is not None:
            yield from own_modules.SOURCES[self._own_module].files


def _whole(value: Any) -> Any:
    """Lets `1e4` stand for a whole number, and keeps `True` from passing as one."""
    if isinstance(value, bool):
        return str(value)
    try:
        return float(value) if isinstance(value, str) and "e" in value.lower() else value
    except ValueError:
        return value


def locate(path: Path, info: ValidationInfo, within: str = "") -> Path:
    """Gives the absolute path of an input, which is named relative to the scenario's file, or of a file `within` it."""
    find = (info.context or {}).get("find", Path.resolve)
    found: Path = find(path.expanduser()) / within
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


class Between(Section):
    """Holds a range, from which each node or each training episode draws a number of its own."""

    between: tuple[float, float]

    @model_validator(mode="after")
    def _rises(self) -> Self:
        if self.between[0] > self.between[1]:
            refuse("between", "a range runs from a number up to a larger one")
        return self


def each_end(number: Any) -> BeforeValidator:
    """Checks a number, or both ends of a range, against the type `number`."""

    def validate(value: Any) -> Any:
        if not isinstance(value, dict | Between):
            return TypeAdapter(number | None).validate_python(value)
        ends = Between.model_validate(value)
        for end in ends.between:
            TypeAdapter(number).validate_python(end)
        return ends

    return BeforeValidator(validate)


Whole = Annotated[int, Field(ge=0, lt=2**63), BeforeValidator(_whole)]
Count = Annotated[int, Field(ge=1, lt=2**31), BeforeValidator(_whole)]
Steps = Annotated[int, Field(ge=0, le=10**6), BeforeValidator(_whole)]
Positive = Annotated[float, Field(gt=0)]
NonNegative = Annotated[float, Field(ge=0)]
Probability = Annotated[float, Field(ge=0, le=1)]
Label = Annotated[str, WithJsonSchema({"type": ["string", "number", "boolean"]})]
InputFile = Annotated[Path, AfterValidator(locate)]
