# yaml-language-server: $schema=../schemas/prereg.json
claim: WIDE-C01
run:
  command: python train.py --dim {dim} --lr {lr} --seed {seed} --out {out}
params: {lr: 2.0}
arms:
  baseline: {dim: 4}
  wide: {dim: 64}
seeds: [1, 7, 19, 42, 73, 99, 314, 2026]
metrics: [nll, accuracy, finite]
