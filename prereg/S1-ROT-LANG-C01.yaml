claim: S1-ROT-LANG-C01
run:
  python: treeheap.experiments.rotation_in_language:experiment
  items: {weight: gaps} # an item is a sentence

params:
  leaves: 16 # 8 words before the gap and 8 after it
  depths: [0, 1, 2] # seven sites: the whole heap, and the left, the right or all subheaps at depths 1 and 2
  more_levels: [1, 2] # the unseen heaps have 32 and 64 leaves
  dim: 16
  hidden: 64
  # Both phases use AdamW with betas 0.9 and 0.999 and epsilon 1e-8, on all weights and the selector's logits.
  weight_decay: 0.01
  clip: 1.0
  temperature: 1.0
  choosing_steps: 500 # at the constant rate choosing_lr
  choosing_batch: 48
  steps: 800
  batch: 256
  lr: 0.04 # a cosine schedule, with a warm-up over 5% of the steps

arms:
  keeping: {kinds: [mirror]}
  random: {kinds: [shuffle]}
  none: {kinds: [identity], choosing_batch: 336} # with one candidate, the same work buys seven times the text
  same_ends: {kinds: [end_swap]}
  open: {kinds: [identity, mirror, shuffle]}
  keeping_shuffled: {kinds: [mirror], shuffled: true}
  random_shuffled: {kinds: [shuffle], shuffled: true}
  none_shuffled: {kinds: [identity], choosing_batch: 336, shuffled: true}
  open_shuffled: {kinds: [identity, mirror, shuffle], shuffled: true}

metrics: [nll, nll_deeper_1, nll_deeper_2, valid_nll, unigram_nll, finite, mass, winner]
resources: {gpu: 0, threads: 1, runs_per_job: 18}

default_stage: smoke
stages:
  # JupyterLab's interface strings, from an installed package: nothing is downloaded.
  smoke:
    rehearsal: true
    seeds: [1]
    data:
      jupyterlab: {package: jupyterlab_language_pack_zh_CN, path: locale/zh_CN/LC_MESSAGES}
    params:
      corpus:
        - {format: gettext, data: jupyterlab}
      vocabulary: 100
      sentences: 20
      choosing_steps: 20
      choosing_batch: 8
      choosing_lr: 0.01
      steps: 5
      batch: 32

  # The four arms whose losses are compared on real text get the same search. The others have a fixed rate.
  tune:
    seeds: [601]
    tune:
      min: valid_nll
      grids:
        keeping: &searched {choosing_lr: [0.005, 0.01, 0.02, 0.04]}
        random: *searched
        none: *searched
        same_ends: *searched
        open: &fixed {choosing_lr: [0.01]}
        keeping_shuffled: *fixed
        random_shuffled: *fixed
        none_shuffled: *fixed
        open_shuffled: *fixed
    data: prereg/data/wmt-news.yaml
    params:
      scored_on: valid
      sentences: 400
      vocabulary: 500
      corpus: &news
        - {format: jsonl, data: train_10k.jsonl, source: en, target: zh}
        - {format: aligned, source: train.zh-en.en, target: train.zh-en.zh}
        - {format: aligned, source: newstest2021.en-zh.src.en, target: newstest2021.en-zh.ref.A.zh}
        - {format: aligned, source: newstest2021.zh-en.ref.A.en, target: newstest2021.zh-en.src.zh}
        - {format: aligned, source: generaltest2022.en-zh.src.en, target: generaltest2022.en-zh.ref.A.zh}
        - {format: aligned, source: generaltest2022.zh-en.ref.A.en, target: generaltest2022.zh-en.src.zh}
        - {format: aligned, source: generaltest2023.en-zh.src.en, target: generaltest2023.en-zh.ref.refA.zh}
        - {format: aligned, source: generaltest2023.zh-en.ref.refA.en, target: generaltest2023.zh-en.src.zh}

  # The English side of News Commentary, ALMA's training file and the WMT21 to WMT23 test sets.
  news:
    seeds: [611, 612, 613, 614, 615, 616, 617, 618]
    data: prereg/data/wmt-news.yaml
    params: {sentences: 600, vocabulary: 500, corpus: *news}
