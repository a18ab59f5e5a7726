"""Corrupts a JSON document but keeps most of its structure, so that it reaches deep checks."""

import copy
import json
from collections.abc import Iterator
from typing import Any

import numpy as np

Location = tuple[Any, str | int]

NUMBERS = [0, -1, 1, 2, 0.5, -0.0, 1e-300, 5e-324, 1e-30, 1e9, 1e18, 1e100, -1e140, 1e308]
NUMBERS += [2**31 - 1, 2**31, -(2**31) - 1, 2**63, 2**64 - 1, 10**30]
OTHERS = [None, True, False, "", "x", "none", "-", "1:999999999999", "\0", "é" * 3000, [], {}]
OTHERS += [[[]], [None], [{}], ["1"], [0, 0], [[1, 2], [3]], {"name": "zscore"}, [[0.1] * 300] * 3]
# Text that json.dumps would not produce.
RAW = ["NaN", "Infinity", "1e999", '"\\ud800"', "[" * 20 + "]" * 20, "[" * 100_000 + "]" * 100_000]


def iterate_locations(node: Any) -> Iterator[Location]:
    """Yields only the ends of a list, so that matrix entries do not dominate the sample."""
    if isinstance(node, dict | list) and node:
        for key in list(node) if isinstance(node, dict) else sorted({0, len(node) - 1}):
            yield node, key
            yield from iterate_locations(node[key])


def scale_numbers(node: Any, factor: float) -> Any:
    if isinstance(node, list):
        return [scale_numbers(item, factor) for item in node]
    return node * factor if type(node) in (int, float) else node


def mutate_document(document: Any, random: np.random.Generator) -> None:
    def choose_item(items: list[Any]) -> Any:
        return items[random.integers(len(items))]

    locations = list(iterate_locations(document))
    if not locations:
        return
    parent, key = choose_item(locations)
    value = parent[key]
    other_parent, other_key = choose_item(locations)
    replacements = [
        choose_item(NUMBERS),
        choose_item(NUMBERS),
        choose_item(OTHERS),
        scale_numbers(value, choose_item([0, -1, 1e-300, 1e-100, 1e-12, 3, 1e3, 1e12, 1e100])),
        scale_numbers(value, 10.0 ** random.uniform(-20, 20)),
        other_parent[other_key],
        choose_item([[value], f"<raw {random.integers(len(RAW))}>"]),
    ]
    if isinstance(value, list) and value:
        replacements += [
            value[:-1],
            value + value[:1],
            value[::-1],
            choose_item([value[0], value * 40]),
        ]
    if random.random() < 0.1:
        del parent[key]
    else:
        parent[key] = copy.deepcopy(choose_item(replacements))


def corrupt_document(document: Any, random: np.random.Generator) -> bytes:
    document = copy.deepcopy(document)
    for _ in range(random.choice([1, 1, 1, 2, 3])):
        mutate_document(document, random)
    text = json.dumps(document)
    for index, raw in enumerate(RAW):
        text = text.replace(f'"<raw {index}>"', raw)
    return corrupt_bytes(text.encode(), random) if random.random() < 0.04 else text.encode()


def corrupt_bytes(content: bytes, random: np.random.Generator) -> bytes:
    """Changes or drops one byte, or truncates `content`."""
    offset = random.integers(len(content))
    return (
        content[:offset]
        + random.bytes(random.integers(2))
        + content[offset + 1 :] * random.integers(2)
    )
