"""The compounds of S1-COMPOUND-C01 as vectors, prepared once for all runs."""

import json
import random
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

import torch
import yaml
from pydantic import Field, PositiveInt
from safetensors.torch import load_file, save_file
from torch import Tensor
from torch.nn.functional import normalize

from araflow.run import Run
from treeheap.compose import Examples
from treeheap.experiments.shared.corpora import Settings
from treeheap.text import sentence_vectors
from treeheap.text.compound_splits import Parts, Place, Pool, split
from treeheap.text.wordnet import find_compounds, read_synsets


class WordNet(Settings):
    """The stage's `noun.*` data, embedded by the BERT whose three files are the rest of its data."""

    kind: Literal["wordnet"]

    def files(self, run: Run, folder: Path) -> list[Path]:
        return [path for name, path in run.data.items() if name.startswith("noun.")]

    def embed(self, run: Run, texts: list[str]) -> Tensor:
        model = run.data["config.json"], run.data["tokenizer.json"], run.data["model.safetensors"]
        return sentence_vectors.bert_vectors(texts, *model)


class Invented(Settings):
    """A made-up lexicon in WordNet's format, with random word vectors. It needs no download."""

    kind: Literal["invented"]
    words: PositiveInt
    compounds: PositiveInt
    dim: PositiveInt

    def files(self, run: Run, folder: Path) -> list[Path]:
        """A definition names both parts, which masking removes, and a synonym of each, which it keeps."""
        draw = random.Random(0)
        spellings = ["".join(draw.choices("bdfgkmpt", k=7)) for _ in range(2 * self.words)]
        words = list(zip(spellings[::2], spellings[1::2], strict=True))
        synsets = {}
        for number in range(self.compounds):
            (first, like_first), (second, like_second) = draw.sample(words, 2)
            definition = f"{second} {like_second} {like_second} for {first}s {like_first}"
            synsets[f"{number}-n"] = {"members": [f"{first} {second}"], "definition": [definition]}
        path = folder / "invented.yaml"
        path.write_text(yaml.dump(synsets, Dumper=yaml.CSafeDumper))
        return [path]

    def embed(self, run: Run, texts: list[str]) -> Tensor:
        return sentence_vectors.bag_of_words_vectors(texts, self.dim)


Lexicon = Annotated[WordNet | Invented, Field(discriminator="kind")]


class Compounds(NamedTuple):
    """The compounds of one pool."""

    ids: list[str]
    places: list[Place]
    examples: Examples

    def rows_with(self, parts: Parts) -> list[int]:
        return [row for row, place in enumerate(self.places) if place.parts == parts]


def load_pools(lexicon: Lexicon, run: Run, device: torch.device) -> tuple[Compounds, Compounds, Compounds]:
    """The compounds for training, validation and test."""
    folder = run.cached(lexicon.model_dump(), lambda folder: _prepare(lexicon, run, folder))
    vectors = load_file(folder / "vectors.safetensors", str(device))
    ids, places = json.loads((folder / "compounds.json").read_text())
    places = [Place(*each) for each in places]

    def pool(name: Pool) -> Compounds:
        rows = [row for row, place in enumerate(places) if place.pool == name]
        examples = Examples(vectors["pairs"][rows], vectors["definitions"][rows])
        return Compounds([ids[row] for row in rows], [places[row] for row in rows], examples)

    return pool("train"), pool("valid"), pool("test")


def _prepare(lexicon: Lexicon, run: Run, folder: Path) -> None:
    compounds = find_compounds(synset for path in lexicon.files(run, folder) for synset in read_synsets(path))
    places = split(compounds)
    if len({(place.pool, place.parts) for place in places if place.pool != "train"}) < 4:
        raise ValueError(
            f"{len(compounds)} compounds are too few: validation and test each need seen and unseen parts"
        )

    # Each part is embedded alone, and the compound's own spelling never is.
    words = sorted({word for each in compounds for word in (each.first, each.second)})
    row_of = {word: row for row, word in enumerate(words)}
    vectors = lexicon.embed(run, words + [each.definition for each in compounds])
    pairs = vectors[torch.tensor([[row_of[each.first], row_of[each.second]] for each in compounds])]

    trained = torch.tensor([place.pool == "train" for place in places])
    centred = {
        name: normalize(each - each[trained].flatten(end_dim=-2).mean(0), dim=-1)
        for name, each in {"pairs": pairs, "definitions": vectors[len(words) :]}.items()
    }
    save_file(centred, folder / "vectors.safetensors")
    (folder / "compounds.json").write_text(json.dumps([[each.id for each in compounds], places]))
