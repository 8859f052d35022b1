"""The JSON Schema of a scenario, for editors."""

from typing import Any

from pydantic.json_schema import models_json_schema

from sim.links import LINK_MODELS
from sim.registry import Registry
from sim.scenario.controllers import CONTROLLERS
from sim.scenario.schema import Scenario
from sim.scenario.studies import CLAIMS
from sim.scenario.train import LAYER_KINDS
from sim.worlds import WORLDS

OWN = {"type": "string", "pattern": r"\.py:\w+$"}
TAKE_OWN_CODE = ("WorldSpec", "ControllerSpec", "LinkModel")


def json_schema() -> dict[str, Any]:
    """Gives pydantic's schema, in which each section that a `kind` chooses becomes a choice among its registry's."""
    controllers = [CONTROLLERS, *(Registry("controller", WORLDS[kind].controllers) for kind in WORLDS.kinds)]
    families: dict[str, list[Registry]] = {
        "WorldSpec": [WORLDS],
        "ControllerSpec": controllers,
        "LinkModel": [LINK_MODELS],
        "ClaimSpec": [CLAIMS],
        "LayerSpec": [LAYER_KINDS],
    }
    members = {
        base: [(kind, registry[kind]) for registry in registries for kind in registry.kinds]
        for base, registries in families.items()
    }
    sections: list[Any] = [Scenario, *(section for family in members.values() for _, section in family)]
    references, schema = models_json_schema([(section, "validation") for section in sections])
    definitions = schema["$defs"]

    def definition(section: Any) -> dict[str, Any]:
        return definitions[references[section, "validation"]["$ref"].rsplit("/", 1)[1]]

    for base, family in members.items():
        for kind, section in family:
            definition(section)["properties"]["kind"] = {"const": kind}
            definition(section)["required"] = sorted({"kind", *definition(section).get("required", ())})
        choices = [references[section, "validation"] for _, section in family]
        own = [OWN, {"type": "object", "properties": {"kind": OWN}, "required": ["kind"]}]
        definitions[base] = {"anyOf": [*choices, {"enum": list(dict(family))}, *(own if base in TAKE_OWN_CODE else [])]}
    definition(LAYER_KINDS["filter"])["required"] = []  # it is the default kind
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **definition(Scenario), "$defs": definitions}
