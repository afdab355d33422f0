"""The parameters that the experiments on text take from a prereg."""

from typing import Literal

from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt

from treeheap.experiments.shared.corpora import CorpusSettings
from treeheap.training.step import Recipe
from treeheap.translation.registry import ModelSpec

Count = PositiveInt | Literal["all"]


class TrainingSettings(CorpusSettings):
    """For any model that is trained on a corpus. `Recipe` explains the optimiser's settings."""

    batch: PositiveInt
    epochs: PositiveInt
    patience: PositiveInt = 2
    """Training stops after this many epochs in a row without a lower validation NLL."""
    lr: PositiveFloat = Recipe.lr
    schedule: Literal["constant", "cosine"] = "constant"
    weight_decay: NonNegativeFloat = Recipe.weight_decay
    decay_vectors: bool = Recipe.decay_vectors
    clip: PositiveFloat = Recipe.clip
    precision: Literal["auto", "fp32"] = "auto"
    """The precision of training. `auto` is bf16 where the hardware has it. Scoring is always in fp32."""

    def recipe(self, steps_per_epoch: int, bf16: bool) -> Recipe:
        cosine_steps = self.epochs * steps_per_epoch if self.schedule == "cosine" else None
        return Recipe(self.lr, self.weight_decay, self.clip, bf16, cosine_steps, self.decay_vectors)


class TranslationSettings(TrainingSettings, ModelSpec):
    """For a translation model. A subclass needs a `build` method, of its own or from a registered family."""

    pairs: tuple[Count, Count, Count]
    """How many pairs to use for training, validation and test."""
    scored_on: Literal["test", "valid"] = "test"
    """The pool that serves as the test set. Tuning uses `valid`, so that it reads no test sentence."""
    reverse: bool = False
    """Whether to translate from the corpus's target side to its source side. The pools stay the same."""
    batches_by_length: bool = False
    bleu_tokeniser: Literal["zh", "13a", "intl", "char", "none"] = "zh"
