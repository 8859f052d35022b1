"""The arguments of the constructor of a user's class, which are keys of its section."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any, get_type_hints

from pydantic import ConfigDict, PydanticUserError, TypeAdapter, ValidationError
from pydantic_core import SchemaError

from sim.scenario.python_values import names_an_object
from sim.scenario.yaml_text import Unquoted

ABSENT = inspect.Parameter.empty
ANY_CLASS = ConfigDict(arbitrary_types_allowed=True, coerce_numbers_to_str=True)
TRUTH_VALUES = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


@dataclass(frozen=True)
class ConstructorArgument:
    """Describes one argument by its `default` and its `annotation`, either of which may be ABSENT."""

    default: Any
    annotation: Any

    def read(self, value: Any, context: Any) -> Any:
        """Turns a key's value into what the constructor is given. Raises ValueError.

        An annotation checks the value. Without one, text from YAML becomes what it spells, with the default as a hint,
        and a value from Python stays as it is.
        """
        if names_an_object(value):
            raise ValueError(f"{value!s:.60} stands for an object; give it again from Python, as an override")
        if value is None and self.default is None:
            return None
        value = _with_arrays(value)
        if isinstance(value, list) and (as_array := self._array_maker()):
            return as_array(_spelled(value))
        adapter = _adapter(self.annotation)
        if adapter is None:
            return self._like_the_default(value)
        with suppress(ValidationError):
            return _spelled(adapter.validate_python(value, context=context))
        try:
            return adapter.validate_python(_spelled(value), context=context)  # Literal[1, 2] reads no text
        except ValidationError as invalid:
            reason = invalid.errors()[0]["msg"].removeprefix("Input ").removeprefix("Value error, ")
            raise ValueError(f"{reason.split(', unable')[0]}, not {value!r:.60}") from None

    def _array_maker(self) -> Callable[[Any], Any] | None:
        """Gives the function that turns a list into the array or tensor that the constructor expects, if it does."""
        import numpy as np
        import torch

        expected = [type(self.default)] if self.annotation is ABSENT else [self.annotation]
        expected += getattr(self.annotation, "__args__", ()) if self.default is None else ()
        makers: dict[type, Callable[[Any], Any]] = {np.ndarray: np.array, torch.Tensor: torch.tensor}
        return next((maker for form, maker in makers.items() if form in expected), None)

    def _like_the_default(self, value: Any) -> Any:
        default = self.default
        is_sequence = type(default) in (list, tuple)
        examples = default if is_sequence else [default]
        is_text = len(examples) > 0 and all(isinstance(example, str) for example in examples)
        read = _spelled(value, str if is_text else _literal)
        if isinstance(value, Unquoted) and isinstance(default, int | float):
            if isinstance(read, str):
                raise ValueError(f"should be like its default, {default}, not {value!r:.60}")
            return float(read) if isinstance(default, float) else read
        return tuple(read) if type(default) is tuple and type(read) is list else read


def constructor_arguments(maker: Callable[..., Any]) -> dict[str, ConstructorArgument]:
    """Lists the arguments that a class's constructor, or a function that stands for one, takes by name."""
    is_class = isinstance(maker, type)
    constructor = inspect.getattr_static(maker, "__init__") if is_class else maker
    namespace = getattr(inspect.unwrap(constructor), "__globals__", {})
    parameters = list(inspect.signature(constructor).parameters.values())[1 if is_class else 0 :]
    return {
        parameter.name: ConstructorArgument(parameter.default, _resolved(parameter.annotation, namespace))
        for parameter in parameters
        if parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)
    }


def _resolved(annotation: Any, namespace: dict[str, Any]) -> Any:
    """Evaluates an annotation that is text. One that names what only a type checker imports counts as ABSENT."""
    try:
        holder = SimpleNamespace(__annotations__={"argument": annotation})
        return get_type_hints(holder, namespace, include_extras=True)["argument"]
    except (NameError, AttributeError, TypeError, SyntaxError):
        return ABSENT


def _adapter(annotation: Any) -> TypeAdapter[Any] | None:
    """Gives what checks values against an annotation, if pydantic can."""
    if annotation is ABSENT:
        return None
    for config in (ANY_CLASS, None):  # a dataclass or a model takes no configuration from outside
        with suppress(PydanticUserError, SchemaError):
            return TypeAdapter(annotation, config=config)
    return None


def _literal(text: str) -> Any:
    """Gives the number or truth value that a text spells, or else the text."""
    for number in (int, float):
        with suppress(ValueError):
            return number(text)
    return TRUTH_VALUES.get(text.lower(), str(text))


def _spelled(value: Any, read: Callable[[str], Any] = _literal) -> Any:
    """Applies `read` to each unquoted text from YAML, within nested lists and mappings."""
    if type(value) is dict:
        return {_spelled(key, read): _spelled(item, read) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(_spelled(item, read) for item in value)
    return read(value) if isinstance(value, Unquoted) else value


def _with_arrays(value: Any) -> Any:
    """Turns the arrays and tensors that were written into a file back into what they were."""
    import numpy as np
    import torch

    if type(value) is list:
        return [_with_arrays(item) for item in value]
    if type(value) is not dict:
        return value
    try:
        if value.keys() == {"array", "dtype"}:
            dtype = np.dtype(str(value["dtype"]))
            if dtype.kind not in "biuf":
                raise TypeError(f"{dtype} is no type of real number")
            return np.array(_spelled(value["array"]), dtype)
        if value.keys() == {"tensor", "dtype"}:
            return torch.tensor(_spelled(value["tensor"]), dtype=getattr(torch, value["dtype"]))
    except (TypeError, AttributeError, OverflowError, RuntimeError) as error:
        raise ValueError(f"is no array: {error}") from None
    return {key: _with_arrays(item) for key, item in value.items()}
