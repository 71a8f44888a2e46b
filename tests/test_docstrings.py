"""`help()` teaches: every export explains its arguments or attributes, and has an example."""

import dataclasses
import doctest
import inspect
import re
import typing

import pytest
from pydantic import BaseModel

import strategies
from strategies.studies.records.history import History

LOADED_ON_USE = {"History": History}
EXPORTS = [getattr(strategies, name) for name in strategies.__all__]


def described(thing, section):
    """The names in a numpy-style section that are followed by a description."""
    body = re.search(
        rf"^{section}\n-+\n(.*?)(?=^\w[\w ]*\n---|\Z)", inspect.getdoc(thing), re.M | re.S
    )
    entries = re.findall(r"^(\S.*)\n +\S", body[1], re.M) if body else []
    return {name.strip(" *") for entry in entries for name in entry.split(":")[0].split(",")}


def attributes(cls):
    if issubclass(cls, BaseModel):
        return set(cls.model_fields)
    names = [field.name for field in dataclasses.fields(cls)]
    if cls is strategies.Ledger:  # It says that its other attributes are internal.
        names = ["reading", "notes", "warnings", "preview"]
    names += [name for name, value in inspect.getmembers(cls) if isinstance(value, property)]
    return {name for name in names if not name.startswith("_")}


def result_classes(hints, seen):
    """The dataclasses that some type hints mention, and those that their public fields hold."""
    for hint in hints:
        if isinstance(hint, type) and dataclasses.is_dataclass(hint) and hint not in seen:
            seen.append(hint)
            fields = typing.get_type_hints(hint, localns=LOADED_ON_USE).items()
            result_classes([inner for name, inner in fields if name in attributes(hint)], seen)
        result_classes(typing.get_args(hint), seen)
    return seen


def name_of(thing):
    return thing.__name__


@pytest.mark.parametrize("thing", EXPORTS, ids=name_of)
def test_every_export_has_an_example_that_is_run(thing):
    examples = doctest.DocTestParser().get_examples(thing.__doc__)
    assert any(example.want for example in examples)
    assert not any(example.options.get(doctest.SKIP) for example in examples)


@pytest.mark.parametrize("function", [*filter(inspect.isfunction, EXPORTS)], ids=name_of)
def test_every_function_describes_exactly_its_parameters(function):
    assert described(function, "Parameters") == set(inspect.signature(function).parameters)


@pytest.mark.parametrize("cls", result_classes(EXPORTS, [strategies.Scenario]), ids=name_of)
def test_every_result_describes_exactly_its_attributes(cls):
    assert described(cls, "Attributes") == attributes(cls)
