claim: S3-VALUE-COMPOSE-C01
run:
  python: treeheap.experiments.value_compose:experiment
resources: {threads: 1}

params:
  batch: 64
  batches_by_length: true
  schedule: cosine
  patience: 100  # the schedule always runs to its end
  decay_vectors: false
  weight_decay: 1.0
  dropout: 0.15
  search: {beams: 4, length_reward: 4.0, length_ratio: 0.86, repetition_penalty: 2.0}
  keep: 4
  random_routes: 3
  structure_dim: 32
  balance: 0.5
  steering: 0.3

arms:
  two_channel: {model: two_channel}
  one_channel: {model: one_channel}
  segment_means: {model: segment_means}

metrics: [nll, perplexity, valid_nll, token_bleu4, bleu, bleu_signature, chrf, chrf_signature, nonempty,
  length_ratio, repeats, parameters, best_epoch, finite, source_shuffle, greedy, reference_repeats,
  most_vectors,
  # The frontiers alone
  miscovered_tokens, fixed_route, random_route, untrained_route, agreement]

default_stage: smoke
stages:
  # JupyterLab's interface strings, from an installed package: nothing is downloaded.
  smoke:
    rehearsal: true
    seeds: [1, 2, 3]
    resources: {threads: 1, runs_per_job: 9}
    data:
      jupyterlab: {package: jupyterlab_language_pack_zh_CN, path: locale/zh_CN/LC_MESSAGES}
    params:
      corpus:
        - {format: gettext, data: jupyterlab}
      vocabulary: 1500
      pairs: [all, 64, 64]
      pieces: [4, 15]
      dim: 24
      epochs: 3
      lr: 0.02
      precision: fp32  # faster than bf16 at this size
      structure_dim: 8

  # News Commentary, ALMA's training file and the WMT21 to WMT23 test sets.
  pilot:
    seeds: [1501, 1502, 1503, 1504, 1505]
    params:
      vocabulary: 8000
      pieces: [4, 31]
      dim: 96
      epochs: 5
      pairs: [all, all, all]
      lr: 0.012
      corpus: &wmt-news
        - {format: jsonl, data: train_10k.jsonl, source: en, target: zh}
        - {format: aligned, source: train.zh-en.en, target: train.zh-en.zh}
        - {format: aligned, source: newstest2021.en-zh.src.en, target: newstest2021.en-zh.ref.A.zh}
        - {format: aligned, source: newstest2021.zh-en.ref.A.en, target: newstest2021.zh-en.src.zh}
        - {format: aligned, source: generaltest2022.en-zh.src.en, target: generaltest2022.en-zh.ref.A.zh}
        - {format: aligned, source: generaltest2022.zh-en.ref.A.en, target: generaltest2022.zh-en.src.zh}
        - {format: aligned, source: generaltest2023.en-zh.src.en, target: generaltest2023.en-zh.ref.refA.zh}
        - {format: aligned, source: generaltest2023.zh-en.ref.refA.en, target: generaltest2023.zh-en.src.zh}
    data: prereg/data/wmt-news.yaml

  # For a GPU.
  large:
    seeds: [1601, 1602, 1603, 1604, 1605, 1606, 1607, 1608]
    resources: {gpu: 1, mem_mb: 16000, runtime: 60, runs_per_job: 8}
    params:
      vocabulary: 16000
      pieces: [4, 31]
      dim: 256
      epochs: 12
      pairs: [all, all, all]
      lr: 0.004
      dropout: 0.3
      structure_dim: 64
      corpus: *wmt-news
    data: prereg/data/wmt-news.yaml
