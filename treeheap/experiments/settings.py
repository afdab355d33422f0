"""The parameters that all translation experiments take."""

from abc import abstractmethod
from typing import Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from treeheap.experiments.corpora import CorpusSettings
from treeheap.step import Recipe
from treeheap.text.batches import Vocabulary
from treeheap.translation.generation import Search
from treeheap.translation.translator import Translator

Count = PositiveInt | Literal["all"]


class TranslationSettings(CorpusSettings):
    pairs: tuple[Count, Count, Count]
    """For training, validation and test."""
    scored_on: Literal["test", "valid"] = "test"
    """The pool that serves as the test set. With `valid`, as for tuning, no test sentence is read."""
    pieces: tuple[PositiveInt, PositiveInt]
    """The fewest and the most on each side of a pair, without EOS."""
    dim: PositiveInt
    batch: PositiveInt
    batches_by_length: bool = False
    epochs: PositiveInt
    patience: PositiveInt = 2
    lr: PositiveFloat = Recipe.lr
    schedule: Literal["constant", "cosine"] = "constant"
    weight_decay: NonNegativeFloat = Recipe.weight_decay
    decay_vectors: bool = Recipe.decay_vectors
    clip: PositiveFloat = Recipe.clip
    precision: Literal["auto", "fp32"] = "auto"
    """Of training. `auto` is bf16 where the hardware has it. Scores are always computed in fp32."""
    search: Search | None = None
    """Without it, decoding is greedy."""
    bleu_tokeniser: Literal["zh", "13a", "intl", "char", "none"] = "zh"

    @property
    def width(self) -> int:
        """The longest sentence that the length filter admits, with its EOS. Also the limit of decoding."""
        return self.pieces[1] + 1

    @abstractmethod
    def build(self, vocabulary: Vocabulary) -> Translator:
        """An untrained model, drawn from PyTorch's global generator."""


class TiedSettings(TranslationSettings):
    """For the models of `treeheap.translation.tied_models`."""

    dropout: float = Field(ge=0, lt=1)
