claim: S2-LIFT-WMT-C01
run:
  python: treeheap.experiments.lift_wmt:experiment
# A bundle is one arm of `news` or `full`, and about half the work of `smoke` or `pilot`.
resources: {threads: 1, runs_per_job: 8}

params:
  vocabulary: 16000
  lr: 0.002
  weight_decay: 0.01
  clip: 1.0
  patience: 2
  precision: auto
  bleu_tokeniser: zh

arms:
  target_only: {model: target_only}
  flat_seq: {model: flat_seq}
  lifting_root: {model: lifting_root}
  lifting_full: {model: lifting_full}
  lifting_recursive: {model: lifting_recursive}

metrics:
  # Every arm
  - nll
  - perplexity
  - valid_nll
  - token_bleu4
  - bleu
  - bleu_signature
  - chrf
  - chrf_signature
  - nonempty
  - parameters
  - best_epoch
  - finite
  - source_shuffle.nll
  - source_shuffle.damage
  # lifting_recursive alone
  - stop_mass
  - closure_mse
  - root_shuffle.nll
  - root_shuffle.damage
  - detail_shuffle.nll
  - detail_shuffle.damage
  - pair_break.nll
  - pair_break.damage
  - pair_swap.nll
  - pair_swap.damage
  - force_root.nll
  - force_root.damage
  - force_leaf.nll
  - force_leaf.damage

default_stage: smoke
stages:
  # JupyterLab's interface strings, from an installed package: nothing is downloaded.
  smoke:
    rehearsal: true
    seeds: [1, 2, 3]
    data:
      jupyterlab: {package: jupyterlab_language_pack_zh_CN, path: locale/zh_CN/LC_MESSAGES}
    params:
      corpus:
        - {format: gettext, data: jupyterlab}
      vocabulary: 1500
      pairs: [all, all, all]
      pieces: [2, 12]
      dim: 64
      batch: 64
      epochs: 4
      lr: 0.01
      precision: fp32  # faster than bf16 at this size

  # News Commentary, ALMA's training file and the WMT21 to WMT23 test sets.
  pilot:
    seeds: [101, 102, 103]
    data: prereg/data/wmt-news.yaml
    params:
      corpus: &wmt-news
        - {format: jsonl, data: train_10k.jsonl, source: en, target: zh}
        - {format: aligned, source: train.zh-en.en, target: train.zh-en.zh}
        - {format: aligned, source: newstest2021.en-zh.src.en, target: newstest2021.en-zh.ref.A.zh}
        - {format: aligned, source: newstest2021.zh-en.ref.A.en, target: newstest2021.zh-en.src.zh}
        - {format: aligned, source: generaltest2022.en-zh.src.en, target: generaltest2022.en-zh.ref.A.zh}
        - {format: aligned, source: generaltest2022.zh-en.ref.A.en, target: generaltest2022.zh-en.src.zh}
        - {format: aligned, source: generaltest2023.en-zh.src.en, target: generaltest2023.en-zh.ref.refA.zh}
        - {format: aligned, source: generaltest2023.zh-en.ref.refA.en, target: generaltest2023.zh-en.src.zh}
      pairs: [5000, 500, 500]
      pieces: [8, 24]
      dim: 192
      batch: 24
      epochs: 5

  news:
    seeds: [201, 202, 203, 204, 205, 206, 207, 208]
    resources: {gpu: 1, mem_mb: 8000, runtime: 30}
    data: prereg/data/wmt-news.yaml
    params:
      corpus: *wmt-news
      pairs: [all, all, all]
      pieces: [8, 31]
      dim: 256
      batch: 64
      epochs: 10

  # News Commentary v12 at the size of the published study.
  full:
    seeds: [301, 302, 303, 304, 305, 306, 307, 308]
    resources: {gpu: 1, mem_mb: 16000, runtime: 60}
    data:
      wmt17:
        url: http://data.statmt.org/wmt17/translation-task/training-parallel-nc-v12.tgz
        sha256: 2b45f30ef1d550d302fd17dd3a5cbe19134ccc4c2cf50c2dae534aee600101a2
    params:
      corpus:
        - format: tar
          data: wmt17
          source: training/news-commentary-v12.zh-en.en
          target: training/news-commentary-v12.zh-en.zh
      pairs: [27000, 2000, 2000]
      pieces: [8, 24]
      dim: 256
      batch: 64
      epochs: 10
