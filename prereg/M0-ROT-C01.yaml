claim: M0-ROT-C01
run: {python: "treeheap.experiments.bounded_search:experiment"}
params:
  base_keys: 31 # a prime, so that the broken order is a permutation
  depth: 16
  queries: 5000 # at each depth, at most
  budget: 20
  ordered: true
  training_depth: 4
  rule_start: [0, 0]
  steps: 2500
  rate: 0.25
arms:
  ordered: {}
  broken: {ordered: false}
  untrained: {rule_start: [1, 0], steps: 0}
seeds: [42, 43, 44]
metrics: [keys, queries, storage_ratio, accuracy, array_accuracy, inverse_accuracy, increasing, absent_refused,
  most_extra_comparisons, deepest, rule, budget]
resources: {gpu: 0, runs_per_job: 16}
