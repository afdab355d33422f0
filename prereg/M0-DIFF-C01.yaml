claim: M0-DIFF-C01
run: {python: "treeheap.experiments.difference_algebra:experiment"}
params:
  nodes: 15
  dim: 128
  decay: 0.72
  epsilon: 1e-5
  target: 3
  rate: 2.0
  small_dim: 4
  small_steps: 300
  rivals: [2, 9] # at depths 1 and 3
  misdirection: 0 # how many addresses the small writes' loss is off its target
arms:
  weighted: {}
  unweighted: {decay: 1.0}
  misdirected: {misdirection: 1}
seeds: [27, 28, 29]
metrics: [laws, state_gradient_error, cosine_gradient_error, write, worst_target_share, shallow_share, deep_share]
resources: {gpu: 0, runs_per_job: 16}
