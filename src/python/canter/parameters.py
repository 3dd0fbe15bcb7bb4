"""Weights that live outside a program, and their archives."""

import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypeAlias

from canter import _core
from canter._checks import Path, expect, to_path
from canter._core import ExternalParameter

__all__ = ["ExternalParameter", "load", "save"]

Entries: TypeAlias = Mapping[str, Any] | Iterable[ExternalParameter]
Source: TypeAlias = Path | ExternalParameter
Parameters: TypeAlias = (
    Source | Iterable[Source] | Mapping[str, Source | Iterable[Source] | Entries]
)


def load(path: Path, scope: str = "") -> dict[str, ExternalParameter]:
    """Map an .irpa, safetensors or GGUF file, and give its entries by key.

    A folder of shards, its index, or any part of a split GGUF file gives the whole model.
    """
    return {p.key: p for p in _core.load_parameters(to_path("path", path), scope)}


def save(path: Path, parameters: Entries) -> None:
    """Write an .irpa or .safetensors file, whole or not at all.

    `parameters` is a list of ExternalParameters, or a dictionary from key to array.
    """
    entries = list(_sources(parameters))
    for entry in entries:
        expect("each parameter", entry, ExternalParameter, "an ExternalParameter")
    _core.save_parameters(to_path("path", path), entries)


def _sources(given: Any) -> Iterator[Any]:
    if isinstance(given, Mapping):
        yield from (ExternalParameter(key, value) for key, value in given.items())
    elif isinstance(given, Iterable) and not isinstance(given, str | bytes):
        yield from given
    else:
        yield given


def _bind(options: _core.CompileOptions, parameters: Parameters) -> None:
    scoped = parameters if isinstance(parameters, Mapping) else {"": parameters}
    for scope, given in scoped.items():
        expect("a scope", scope, str, "a string")
        # What `load` gives is by key, and not by scope.
        if isinstance(given, ExternalParameter) and given.key == scope:
            options.add_parameter(given)
            continue
        for source in _sources(given):
            if isinstance(source, ExternalParameter):
                home = scope or source.scope
                options.add_parameter(ExternalParameter(source.key, source, scope=home))
            else:
                what = "a path or an ExternalParameter"
                expect("each of parameters", source, (str, os.PathLike), what)
                options.add_parameter_file(scope, to_path("an archive", source))
