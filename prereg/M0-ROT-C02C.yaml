claim: M0-ROT-C02C
run: {python: "treeheap.experiments.rotation_selection:experiment"}
params:
  nodes: 127
  dim: 4
  swaps: [1, 2, 4, 8, 12, 16] # one exact and one mild candidate for each entry
  shuffles: 12
  identity: false # whether doing nothing is a candidate
  scrambled: false # whether the heaps are stored out of order
  candidate_seed_offset: 0
  steps: 1500
  batch: 128
  training:
    warm_up: 150
    mask_rate: 0.25
    temperature: 0.5
    predictor_rate: 0.003
    selector_rate: 0.03
    replicas: 64
    validation_batches: 8
    validation_batch: 256
arms:
  structured: {correlation: 0.92, data_seed_offset: 1000}
  iid: {correlation: 0, data_seed_offset: 2000}
  weak:
    correlation: 0.5
    identity: true
    steps: 500
    batch: 64
    candidate_seed_offset: 10000
    data_seed_offset: 10000
  scrambled:
    correlation: 0.92
    identity: true
    scrambled: true
    steps: 500
    batch: 64
    candidate_seed_offset: 20000
    data_seed_offset: 20000
seeds: [1, 7, 19, 42, 73, 99, 314, 2026]
metrics: [winner, winner_mse, winner_advantage, exact_mass, intact_mass, replica_exact_share, mse, r,
  exact_edges_kept, echo]
resources: {gpu: 0, runs_per_job: 4}
