"""S2-LIFT-GAP-C01: with the same decoder, size and tuning, can a lifting tree match flat encoders?"""

from treeheap.experiments.shared.settings import TranslationSettings
from treeheap.experiments.shared.translation import seeds_experiment
from treeheap.experiments.shared.tree_audit import audit_scored_read
from treeheap.translation.registry import GapSpec


class GapSettings(GapSpec, TranslationSettings):
    pass


experiment = seeds_experiment(GapSettings, lambda trained, settings, run: audit_scored_read(trained, run))
