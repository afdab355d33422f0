claim: S1-RELAX-C01
run: {python: "treeheap.experiments.state_relaxation:experiment"}
params:
  scalar_start: [5, 1, 3]
  scalar_steps: 120
  scalar_rate: 0.08
  starts: 32 # drawn with the seeds seed, seed + 1, ...
  steps: 160
  rate: 0.05
  leaves: random
  anchor_weight: 0
  wiring: [0, 1, 2, 3, 4, 5, 6] # the order in which the energy reads the nodes
arms:
  anchored:
    scalar_start: [2, 1, 3]
    leaves: [[0, 0], [0.2, 0.1], [2.0, 1.8], [2.2, 2.1]]
    anchor_weight: 0.35
  anchor_free: {}
  miswired: {wiring: [0, 1, 2, 3, 5, 4, 6]}
seeds: [3801, 3833, 3865]
metrics: [scalar, vector]
resources: {gpu: 0, runs_per_job: 16}
