"""The documented import path of the functions that train and score a user's own translation model."""

from treeheap.experiments.shared.translation import (
    Trained,
    intervene,
    seeds_experiment,
    train_and_score,
    train_and_score_seeds,
)

__all__ = ["Trained", "intervene", "seeds_experiment", "train_and_score", "train_and_score_seeds"]
