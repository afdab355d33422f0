"""Compound nouns from WordNet, each with a definition that names neither of its parts."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from functools import cache
from pathlib import Path
from typing import NamedTuple

import yaml

WORD = re.compile(r"[a-z]+")
TWO_WORDS = re.compile(r"([a-z]{3,})[ -]([a-z]{3,})")
SHORTEST_JOINED_PART = 4  # with three letters, most splits are accidents such as car + pet
FEWEST_USES_OF_A_JOINED_PART = 3  # in definitions, which tells words from endings such as "ness"
WORDS_THAT_ARE_ENDINGS = {"ability", "hood", "less", "ship"}
SHORTEST_DEFINITION = 3  # in words, after masking
SHORTEST_STEM_INSIDE_A_WORD = 4
ENDING = re.compile(r"(?<=..)(ing|er|or|ion|ied|ies|ed|al|ic|(?<!s)s|e|y)$")  # it leaves two letters
DOUBLED_LAST_LETTER = re.compile(r"(?<=..)(.)\1$")  # as "cutting" leaves
IRREGULAR = {
    "men": "man",
    "women": "woman",
    "children": "child",
    "feet": "foot",
    "teeth": "tooth",
    "geese": "goose",
    "mice": "mouse",
    "lice": "louse",
    "oxen": "ox",
    "leaves": "leaf",
    "loaves": "loaf",
    "knives": "knife",
    "wives": "wife",
    "lives": "life",
    "halves": "half",
    "calves": "calf",
    "shelves": "shelf",
}


class Synset(NamedTuple):
    """Words that share one meaning."""

    id: str
    members: list[str]
    definition: str


class Compound(NamedTuple):
    id: str  # of its synset
    first: str
    second: str
    definition: str  # masked


def read_synsets(path: Path) -> list[Synset]:
    """Read one of the YAML files in which Open English WordNet keeps its synsets."""
    # The engine's YAML library is pure Python, and too slow for megabytes.
    entries = yaml.load(path.read_bytes(), yaml.CBaseLoader)
    try:
        return [Synset(key, entry["members"], entry["definition"][0]) for key, entry in entries.items()]
    except (AttributeError, IndexError, KeyError, TypeError) as error:
        raise ValueError(f"{path} does not map ids to synsets with `members` and a `definition`") from error


@cache
def stem(word: str) -> str:
    """A rough stem, which a word shares with its regular inflections and the common irregular plurals."""
    word = IRREGULAR.get(word, word)
    while ENDING.search(word):
        word = ENDING.sub("", word)
    return DOUBLED_LAST_LETTER.sub(r"\1", word)


def related(word: str, part: str) -> bool:
    """Whether they share a stem, or one contains the other. It errs on the side of masking too much."""
    if stem(word) == stem(part) or word.startswith(part) or word.endswith((part, f"{part}s")):
        return True
    return any(
        len(stem(inner)) >= SHORTEST_STEM_INSIDE_A_WORD and stem(inner) in outer
        for inner, outer in [(word, part), (part, word)]
    )


def mask(definition: str, parts: Collection[str]) -> str:
    """The definition in lower case, without the words that are related to any of the parts."""
    kept = WORD.sub(
        lambda word: "" if any(related(word[0], part) for part in parts) else word[0], definition.lower()
    )
    return " ".join(kept.split())


def split_in_two(lemma: str, words: Collection[str]) -> tuple[str, str] | None:
    """The parts of "rain gauge", "rain-wash" or "raincoat". The last kind must split in only one way."""
    if spaced := TWO_WORDS.fullmatch(lemma):
        return spaced[1], spaced[2]
    cuts = range(SHORTEST_JOINED_PART, len(lemma) - SHORTEST_JOINED_PART + 1)
    splits = [(lemma[:cut], lemma[cut:]) for cut in cuts if lemma[:cut] in words and lemma[cut:] in words]
    return splits[0] if len(splits) == 1 else None


def find_compounds(synsets: Iterable[Synset]) -> list[Compound]:
    """At most one compound for each synset. No two share their pair of stems or their masked definition."""
    synsets = sorted(synsets)
    uses = Counter(word for synset in synsets for word in set(WORD.findall(synset.definition.lower())))
    words = {word for word, count in uses.items() if count >= FEWEST_USES_OF_A_JOINED_PART}
    words -= WORDS_THAT_ARE_ENDINGS

    found = []
    for synset in synsets:
        if parts := next(filter(None, (split_in_two(lemma, words) for lemma in synset.members)), None):
            found.append(Compound(synset.id, *parts, mask(synset.definition, parts)))
    pairs = Counter((stem(each.first), stem(each.second)) for each in found)
    definitions = Counter(each.definition for each in found)
    return [
        each
        for each in found
        if pairs[stem(each.first), stem(each.second)] == definitions[each.definition] == 1
        and len(WORD.findall(each.definition)) >= SHORTEST_DEFINITION
    ]
