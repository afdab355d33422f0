claim: M0-ROT-C02A
run: {python: "treeheap.experiments.rotation_protocol:experiment"}
params:
  nodes: 127
  dim: 4
  mirrors: [[0, 6], [1, 4], [4, 3], [2, 4], [5, 3], [3, 3]] # root and reach
  trend: 0.4 # how far the mean of a node depends on its address
  splits: [8192, 2048] # training and test heaps
  survey_heaps: 16 # test heaps on which all 64 programs are tried
  steps: 1500
  batch: 256
  rate: 0.08
  paired: true # if false, the decoder is scored against unrelated heaps
arms:
  a: {program: [1, 1, 0, 1, 0, 1], other_program: [0, 1, 1, 0, 1, 1], batch_seed_offset: 101}
  b: {program: [0, 1, 1, 0, 1, 1], other_program: [1, 1, 0, 1, 0, 1], batch_seed_offset: 202}
  all_programs:
    program: all
    mirrors: &whole_subtrees [[0, 6], [1, 5], [4, 4], [2, 5], [5, 4], [3, 4]]
    trend: 0
    steps: 300
    batch: 4
    batch_seed_offset: 303
  unpaired:
    program: all
    mirrors: *whole_subtrees
    trend: 0
    steps: 300
    batch: 4
    batch_seed_offset: 303
    paired: false
seeds: [42, 43, 44]
resources: {gpu: 0, runs_per_job: 16}
