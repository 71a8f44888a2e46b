"""Scenario keys in plain words, for the pages that are read by people who never see the file."""

from __future__ import annotations

import re

from strategies.report import words
from strategies.scenario.schema import Scenario

_MOST_NAMED = 6
_TOPICS = {
    "cluster": "the cluster's size",
    "failures.storm": "storms",
    "failures.phase": "phases",
    "failures": "failure rates",
    "repair.stock": "the stock",
    "repair": "repairs",
    "maintenance": "maintenance",
    "spares": "the use of spares",
    "recovery": "recovery times",
    "cost": "prices",
    "upgrade": "upgrades",
    "placement": "placement",
    "job": "the job's needs",
    "simulation": "the simulation",
}


def keys_in_words(sentence: str, scenario: Scenario) -> str:
    def in_words(match: re.Match[str]) -> str:
        name = words.key_name(match[0], scenario)
        return name if name == match[0] else f"the {words.mid_sentence(name)}"

    worded = re.sub(
        r"\b(cluster|failures|repair|recovery|maintenance|spares|cost|search)(\.\w+(\[\d+\](?=\.\w))?)+",
        in_words,
        sentence,
    )
    return worded[0].upper() + worded[1:] if worded.startswith("the ") else worded


def placeholders(scenario: Scenario) -> list[str]:
    """A few by name, and many by their topics."""
    if not (guessed := scenario.placeholders):
        return []
    names = [words.mid_sentence(words.key_name(key, scenario)) for key in guessed]
    if len(guessed) > _MOST_NAMED or set(names) & set(guessed):
        topics = (
            next((t for start, t in _TOPICS.items() if key.startswith(start)), "GPU speeds")
            for key in guessed
        )
        names = list(dict.fromkeys(topics))
    are = "input is a placeholder" if len(guessed) == 1 else "inputs are placeholders"
    return [f"{len(guessed)} {are}, for {listed(names)}. Replace them before you buy."]


def listed(names: list[str]) -> str:
    return " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))
