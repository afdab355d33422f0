"""S3-WMT-FRONTIER-C01: when the decoder may read only K vectors, do learned merges choose them best?"""

from treeheap.experiments.shared.merging import MergingSettings, audit_frontier
from treeheap.experiments.shared.translation import seeds_experiment

experiment = seeds_experiment(MergingSettings, audit_frontier)
