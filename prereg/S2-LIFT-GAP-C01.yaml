claim: S2-LIFT-GAP-C01
run:
  python: treeheap.experiments.lift_gap:experiment
resources: {threads: 1}

params:
  batch: 64
  batches_by_length: true
  schedule: cosine
  patience: 100  # the schedule always runs to its end
  decay_vectors: false
  weight_decay: 1.0
  search: {beams: 4, length_reward: 4.0, length_ratio: 0.86, repetition_penalty: 2.0}

arms:
  tree: {model: tree}
  gru: {model: gru}
  bigru: {model: bigru}
  transformer: {model: transformer}

metrics: [nll, perplexity, valid_nll, token_bleu4, bleu, bleu_signature, chrf, chrf_signature, nonempty,
  length_ratio, repeats, parameters, best_epoch, finite, source_shuffle, greedy, reference_repeats,
  # The tree alone
  stop_mass, closure_mse, force_leaf]

default_stage: smoke
stages:
  # JupyterLab's interface strings, from an installed package: nothing is downloaded.
  smoke:
    rehearsal: true
    seeds: [1, 2, 3]
    resources: {threads: 1, runs_per_job: 12}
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
      dropout: 0.15
      precision: fp32  # faster than bf16 at this size

  # News Commentary, ALMA's training file and the WMT21 to WMT23 test sets.
  tune:
    seeds: [1100]
    tune: {grid: {lr: [0.007, 0.012, 0.02]}, min: valid_nll}
    params:
      vocabulary: 8000
      pieces: [4, 31]
      dim: 96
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
    seeds: [1101, 1102, 1103, 1104, 1105]
    params:
      vocabulary: 8000
      pieces: [4, 31]
      dim: 96
      epochs: 5
      dropout: 0.15
      pairs: [all, all, all]
      corpus: *wmt-news
    data: prereg/data/wmt-news.yaml

  # For a GPU.
  tune_large:
    seeds: [1200, 1299]
    resources: {gpu: 1, mem_mb: 16000, runtime: 60, runs_per_job: 8}
    tune: {grid: {lr: [0.002, 0.004, 0.008], dropout: [0.15, 0.3]}, min: valid_nll}
    params:
      vocabulary: 16000
      pieces: [4, 63]
      dim: 256
      epochs: 12
      pairs: [all, all, 16]
      scored_on: valid
      corpus: *wmt-news
    data: prereg/data/wmt-news.yaml

  large:
    seeds: [1201, 1202, 1203, 1204, 1205, 1206, 1207, 1208]
    resources: {gpu: 1, mem_mb: 16000, runtime: 60, runs_per_job: 8}
    params:
      vocabulary: 16000
      pieces: [4, 63]
      dim: 256
      epochs: 12
      pairs: [all, all, all]
      corpus: *wmt-news
    data: prereg/data/wmt-news.yaml
