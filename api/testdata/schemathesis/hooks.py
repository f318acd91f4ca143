"""Steers schemathesis towards what the demo holds, and away from its own credential."""

import json
import os
import zlib
from itertools import pairwise
from typing import Any

import schemathesis

KNOWN: dict[str, list[Any]] = json.loads(os.environ["KNOWN_VALUES"])
OWN: list[str] = json.loads(os.environ["OWN_CREDENTIAL"])


def steer(value: Any, known: list[Any] | None, salt: str) -> Any:
    """Replaces three values in four. The choice follows from the case, so that a run can be repeated."""
    draw = zlib.crc32(ascii((value, salt)).encode())
    if not known or draw % 4 == 0:
        return value
    return known[draw // 4 % len(known)]


def steer_keys(value: Any, salt: str) -> Any:
    if isinstance(value, list):
        return [steer_keys(item, salt) for item in value]
    if isinstance(value, dict):
        return {key: steer(steer_keys(member, salt), KNOWN.get(key), salt) for key, member in value.items()}
    return value


def records(context: Any, value: Any) -> bytes:
    data = getattr(value, "data", value)
    if isinstance(data, bytes):
        return data
    return str(steer(data, KNOWN["records"], "")).encode(errors="surrogatepass")


def before_call(context: Any, case: Any, kwargs: Any) -> None:
    salt = ascii((case.path_parameters, case.query, case.body if isinstance(case.body, (dict, list)) else None))
    operation = case.operation.definition.raw["operationId"]
    segments = case.operation.path.split("/")
    for before, segment in pairwise(segments):
        name = segment.strip("{}")
        if segment != name and name in case.path_parameters:
            value = steer(case.path_parameters[name], KNOWN.get(operation) or KNOWN.get("/" + before), salt)
            case.path_parameters[name] = "another" if value in OWN else value
    if isinstance(case.body, dict):
        case.body = steer_keys(case.body, salt)
    if case.query:
        case.query = steer_keys(dict(case.query), salt)
        if str(case.query.get("wait")).lstrip("+").isdecimal():
            case.query["wait"] = 0


schemathesis.serializer("application/x-ndjson", "application/avro")(records)
schemathesis.hook(before_call)
