claim: S2-LIFT-GAP-C02
run:
  python: treeheap.experiments.lift_rematch:experiment
  items: {id: pair, cluster: pair, weight: tokens}
resources: {threads: 1}

params:
  batch: 64
  batches_by_length: true
  schedule: cosine
  patience: 100  # the schedule always runs to its end
  decay_vectors: false
  weight_decay: 1.0

tasks:
  en_zh: {reverse: false, bleu_tokeniser: zh}
  zh_en: {reverse: true, bleu_tokeniser: 13a}

arms:
  tree: {model: tree}
  leaves: {model: leaves, mixing_steps: 4, heads: 6}
  bigru: {model: bigru}  # with the stage's heads, which are as many as the size allows

metrics: [nll, perplexity, valid_nll, token_bleu4, bleu, bleu_signature, chrf, chrf_signature, nonempty,
  parameters, best_epoch, finite, source_shuffle,
  # The tree alone
  stop_mass, closure_mse, force_leaf]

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
      heads: 3
      epochs: 2
      lr: 0.02
      dropout: 0.15
      precision: fp32  # faster than bf16 at this size

  # News Commentary, ALMA's training file and the WMT21 to WMT23 test sets.
  tune:
    seeds: [2100]
    tune: {grid: {lr: [0.0045, 0.008, 0.014]}, min: valid_nll}
    params:
      vocabulary: 8000
      pieces: [4, 31]
      dim: 96
      heads: 3
      epochs: 5
      dropout: 0.15
      pairs: [all, all, 16]
      scored_on: valid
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

  pilot:
    seeds: [2101, 2102, 2103, 2104, 2105, 2106, 2107, 2108]
    looks: [5, 8]
    params:
      vocabulary: 8000
      pieces: [4, 31]
      dim: 96
      heads: 3
      epochs: 5
      dropout: 0.15
      pairs: [all, all, all]
      corpus: *wmt-news
    data: prereg/data/wmt-news.yaml

  # For a GPU.
  tune_large:
    seeds: [2200, 2299]
    resources: {gpu: 1, mem_mb: 16000, runtime: 60, runs_per_job: 8}
    tune: {grid: {lr: [0.001, 0.002, 0.004, 0.008, 0.016], dropout: [0.1, 0.25, 0.4]}, min: valid_nll}
    params:
      vocabulary: 16000
      pieces: [4, 63]
      dim: 256
      heads: 2
      epochs: 12
      pairs: [all, all, 16]
      scored_on: valid
      corpus: *wmt-news
    data: prereg/data/wmt-news.yaml

  large:
    seeds: [2201, 2202, 2203, 2204, 2205, 2206, 2207, 2208]
    resources: {gpu: 1, mem_mb: 16000, runtime: 60, runs_per_job: 8}
    params:
      vocabulary: 16000
      pieces: [4, 63]
      dim: 256
      heads: 2
      epochs: 12
      pairs: [all, all, all]
      corpus: *wmt-news
    data: prereg/data/wmt-news.yaml
