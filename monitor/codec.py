"""Dataclasses to JSON text and back."""

from typing import TypeVar

from cattrs.preconf.json import make_converter

T = TypeVar("T")

_converter = make_converter(detailed_validation=False)


def dumps(value: object) -> str:
    return _converter.dumps(value, separators=(",", ":"))


def loads(text: str, kind: type[T]) -> T:
    return _converter.loads(text, kind)
