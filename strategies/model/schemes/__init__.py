"""Recovery schemes. Each is a module, named in the schema, whose `SCHEME` is a `Scheme`."""

from __future__ import annotations

from importlib import import_module

from strategies.model.schemes.base import Scheme
from strategies.model.zone import Zone


def scheme_of(zone: Zone) -> Scheme:
    scheme: Scheme = import_module(f"{__name__}.{zone.inputs.scheme}").SCHEME
    return scheme
