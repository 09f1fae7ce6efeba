"""Reads a YAML file into a model, and reports each mistake with its line and column.

Every scalar reaches the pydantic model as text. That avoids YAML's implicit typing, in which `no`
is false and `010` is eight. No message quotes a value, since it may be a secret.
"""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Any, get_args

import yaml
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from patentstream.errors import SetupError

KeyPath = Sequence[str | int]
KnownKeys = Mapping[tuple[str, ...], Sequence[str]]
"""The keys that a mapping may have, by the keys that lead to that mapping."""

MAX_FILE_BYTES = 2 * 2**20
_MAX_NODES = 500_000  # aliases can expand a small file into billions of nodes
_MAX_MISTAKES_SHOWN = 20
_NULLS = ("", "~", "null", "Null", "NULL")
_PLAIN_KEY = re.compile(r"(?!whsec_)[\w <-]{1,30}")
_PLAIN_MESSAGES = {
    "dict_type": "should be keys with values",
    "list_type": "should be a list, with a dash before each item",
    "string_type": "should be text. Quote it if it has a colon or starts with a bracket",
    "float_parsing": "should be a number, such as 0.6",
    "float_type": "should be a number, such as 0.6",
    "too_short": "is empty",
}


class YamlFile:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._mistakes: set[tuple[int, int, str]] = set()
        self._nodes = 0
        try:
            self._root = self._compose()
            self._content = self._plain(self._root)
        except RecursionError:
            raise SetupError(f"{path}:1:1: is nested too deeply, or holds itself") from None
        if self._mistakes:
            raise self._error()

    def read_as[M: BaseModel](self, model: type[M]) -> M:
        try:
            return model.model_validate(self._content)
        except ValidationError as error:
            known_keys = dict(_known_keys(model))
            for fault in error.errors(include_input=False):
                at_key = fault["type"] == "extra_forbidden" or fault["loc"][-1:] == ("[key]",)
                self._note(self._find(fault["loc"], at_key), _describe(fault, known_keys))
        raise self._error()

    def report(self, mistakes: Iterable[tuple[KeyPath, str]]) -> None:
        """Raises a `SetupError` that lists the mistakes, if there are any."""
        for key_path, message in mistakes:
            self._note(self._find(key_path), message)
        if self._mistakes:
            raise self._error()

    def _compose(self) -> yaml.Node:
        with self._path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
        if len(content) > MAX_FILE_BYTES:
            raise SetupError(f"{self._path}: is larger than {MAX_FILE_BYTES // 2**20} MiB")
        text = content.decode(json.detect_encoding(content), errors="replace")
        # Pasted text has no-break spaces. Undecodable bytes become NUL, which YAML rejects.
        text = text.replace("\xa0", " ").replace("\ufffd", "\0")
        try:
            root: yaml.Node | None = yaml.compose(text, yaml.BaseLoader)
        except yaml.reader.ReaderError as error:
            *above, line = text[: error.position].split("\n")
            problem = "is not UTF-8, or has a control character"
            self._mistakes.add((len(above), len(line), problem))
        except yaml.MarkedYAMLError as error:
            mark, start = error.problem_mark, error.context_mark
            problem = f"{error.problem} {error.context or ''}".strip()
            if "undefined alias" in problem:
                problem = "starts with *, which YAML reads as an alias, and no anchor has its name"
            problem += f" from line {start.line + 1}" if start else ""
            self._mistakes.add((mark.line, mark.column, problem) if mark else (0, 0, problem))
        else:
            if root:
                return root
            self._mistakes.add((0, 0, "is empty"))
        raise self._error()

    def _plain(self, node: yaml.Node) -> Any:
        self._nodes += 1
        if self._nodes > _MAX_NODES:
            raise SetupError(f"{self._path}:1:1: its aliases unfold to over {_MAX_NODES:,} values")
        if not node.tag.startswith("tag:yaml.org"):
            self._note(node, "starts with !, which YAML reads as a tag: quote it")
        if isinstance(node, yaml.SequenceNode):
            return [self._plain(item) for item in node.value]
        if isinstance(node, yaml.ScalarNode):
            if node.style is None and node.value in _NULLS:
                self._note(node, "a value is missing")
            if re.search("[\ud800-\udfff]", node.value):
                self._note(node, "has an escape that is no character")
            return node.value
        mapping = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                self._note(key, "a key should be a word")
            elif key.value in mapping:
                self._note(key, f"{_quoted(key.value)} is given twice")
            else:
                mapping[self._plain(key)] = self._plain(value)
        return mapping

    def _find(self, key_path: KeyPath, at_key: bool = False) -> yaml.Node:
        """Skips the steps that a short form leaves out, such as one item in place of a list."""
        key = node = self._root
        for step in key_path:
            if isinstance(node, yaml.SequenceNode) and isinstance(step, int):
                key = node = node.value[step]
            elif isinstance(node, yaml.MappingNode):
                key, node = next((p for p in node.value if p[0].value == step), (key, node))
        return key if at_key else node

    def _note(self, node: yaml.Node, message: str) -> None:
        self._mistakes.add((node.start_mark.line, node.start_mark.column, message))

    def _error(self) -> SetupError:
        lines = [
            f"{self._path}:{line + 1}:{column + 1}: {message}"
            for line, column, message in sorted(self._mistakes)
        ]
        if len(lines) > _MAX_MISTAKES_SHOWN:
            lines[_MAX_MISTAKES_SHOWN:] = [f"and {len(lines) - _MAX_MISTAKES_SHOWN:,} more"]
        return SetupError("\n".join(lines))


def _known_keys(kind: Any, *path: str) -> Iterator[tuple[tuple[str, ...], list[str]]]:
    if fields := getattr(kind, "model_fields", None):
        yield path, [field.alias or name for name, field in fields.items()]
        for name, field in fields.items():
            yield from _known_keys(field.annotation, *path, field.alias or name)
    for argument in get_args(kind):
        yield from _known_keys(argument, *path)


def _quoted(key: str) -> str:
    return f"`{key}`" if _PLAIN_KEY.fullmatch(key) else "this key"


def _describe(fault: ErrorDetails, known_keys: KnownKeys) -> str:
    keys = tuple(step for step in fault["loc"] if isinstance(step, str) and step != "[key]")
    if fault["type"] == "missing":
        return f"`{keys[-1]}` is missing"
    if fault["type"] == "extra_forbidden":
        return _describe_unknown(keys, known_keys)
    said = fault["msg"].removeprefix("Value error, ").removeprefix("Input ")
    problem = _PLAIN_MESSAGES.get(fault["type"], said)
    if fault["type"] == "model_type":
        problem = f"should be keys with values. {_listed(_keys_under(keys, known_keys))}"
    return f"{_quoted(keys[-1])}: {problem}" if keys else problem


def _describe_unknown(keys: tuple[str, ...], known_keys: KnownKeys) -> str:
    key, here = keys[-1], _keys_under(keys[:-1], known_keys)
    if any(key in each for each in known_keys.values()):
        return f"`{key}` does not belong here: check the indentation"
    close = get_close_matches(key.lower(), here, 1)
    advice = f"Did you mean `{close[0]}`?" if close else _listed(here)
    return f"{_quoted(key)} is unknown. {advice}"


def _keys_under(keys: tuple[str, ...], known_keys: KnownKeys) -> Sequence[str]:
    return known_keys[keys] if keys in known_keys else _keys_under(keys[:-1], known_keys)


def _listed(keys: Sequence[str]) -> str:
    return f"Here the keys are {', '.join(keys)}"
