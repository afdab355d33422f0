"""S3-VALUE-COMPOSE-C01: does a value channel let four merged vectors keep a sentence's content?"""

from treeheap.experiments.shared.merging import FrontierSettings, audit_frontier
from treeheap.experiments.shared.translation import seeds_experiment
from treeheap.translation.registry import ValueSpec


class ValueSettings(ValueSpec, FrontierSettings):
    pass


experiment = seeds_experiment(ValueSettings, audit_frontier)
