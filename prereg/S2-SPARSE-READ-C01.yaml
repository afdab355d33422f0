claim: S2-SPARSE-READ-C01
run:
  python: treeheap.experiments.sparse_read:experiment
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
  budget: 3
  lengths: [32, 64, 128, 256, 512, 1024, 2048, 4096]
  timed_repeats: 21

arms:
  dense: {trained_with_budget: false}
  sparse: {trained_with_budget: true}

metrics: [nll, perplexity, valid_nll, token_bleu4, bleu, bleu_signature, chrf, chrf_signature, nonempty,
  length_ratio, repeats, parameters, best_epoch, finite, source_shuffle, greedy, reference_repeats,
  stop_mass, closure_mse, on_demand,
  # dense alone
  pruned,
  # sparse alone; for each reader, a list by length
  milliseconds, megaflops, peak_megabytes]

default_stage: smoke
stages:
  # JupyterLab's interface strings, from an installed package: nothing is downloaded.
  smoke:
    rehearsal: true
    seeds: [1, 2, 3]
    resources: {threads: 1, runs_per_job: 6}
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
      budget: 2
      timed_sentences: 4
      timed_repeats: 3

  # News Commentary, ALMA's training file and the WMT21 to WMT23 test sets.
  pilot:
    seeds: [1301, 1302, 1303, 1304, 1305]
    params:
      vocabulary: 8000
      pieces: [4, 31]
      dim: 96
      epochs: 5
      pairs: [all, all, all]
      lr: 0.012
      timed_sentences: 32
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

  # For a GPU. Its sentences are longer, so 4 nodes a level are about the same share of the tree.
  large:
    seeds: [1401, 1402, 1403, 1404, 1405, 1406, 1407, 1408]
    resources: {gpu: 1, mem_mb: 16000, runtime: 60, runs_per_job: 8}
    params:
      vocabulary: 16000
      pieces: [4, 63]
      dim: 256
      epochs: 12
      pairs: [all, all, all]
      lr: 0.004
      dropout: 0.3
      budget: 4
      timed_sentences: 256
      corpus: *wmt-news
    data: prereg/data/wmt-news.yaml
