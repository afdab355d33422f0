claim: S1-COMPOUND-C01
run:
  python: treeheap.experiments.compound:experiment
  items: {cluster: part}
resources: {threads: 1, runs_per_job: 80}

params:
  nodes: 7
  decay: 0.72
  dropout: 0.6
  input_dropout: 0.1
  temperature: 0.06
  hidden: 116

arms:
  heap: {model: heap}
  random_addresses: {model: heap, learn_addresses: false}
  mlp: {model: mlp, hidden: 128}  # wider, by as many parameters as the heap's addresses have
  linear: {model: linear}
  summed: {model: sum}

tasks:
  seen: {parts: seen}
  unseen: {parts: unseen}

metrics: [mrr, top1, top10, swapped_mrr, valid_mrr, parameters, finite, largest_share]

default_stage: smoke
stages:
  # Made-up words with random vectors: nothing is downloaded.
  smoke:
    rehearsal: true
    seeds: [1]
    params:
      lexicon: {kind: invented, words: 60, compounds: 600, dim: 32}
      batch: 64
      epochs: 6
      lr: 0.02
      precision: fp32  # faster than bf16 at this size

  # The sum has nothing to tune.
  tune:
    seeds: [1600]
    tune:
      max: valid_mrr
      grids:
        heap: &grid {lr: [0.0025, 0.005, 0.01], weight_decay: [1, 3, 9]}
        random_addresses: *grid
        mlp: *grid
        linear: *grid
    params: {lexicon: {kind: wordnet}, batch: 512, epochs: 8, test: false}
    data: prereg/data/compounds.yaml

  main:
    seeds: [1601, 1602, 1603, 1604, 1605, 1606, 1607, 1608]
    params: {lexicon: {kind: wordnet}, batch: 512, epochs: 8}
    data: prereg/data/compounds.yaml
