id: S2-SPARSE-READ-C01
statement: >-
  A READ that is trained with a budget of nodes, and unfolds only those from the root and the details, visits at most half
  of the tree for at most 0.02 NLL. On some source of up to 4,096 tokens it takes at most half the time of dense READ.
depends_on: [S2-LIFT-GAP-C01]

boundary:
  - >-
    Visits are counted for each target step. Nothing is kept between steps, so over a whole translation most nodes are
    unfolded, some many times.
  - >-
    Latency is that of one step of READ in eager PyTorch, for a batch of random leaves, on the run's own machine and
    under its load. It leaves out FOLD, and dense READ's work for each sentence.
  - Quality is measured on sentences only. Nothing shows that the same budget would do for the long sources that are timed.
  - The root and the details are as many numbers as the leaves, so nothing is compressed.

known:
  - The published study pruned a trained model, and lost 0.30 NLL for 21% fewer visits.
  - >-
    We tried 12 ways of training with a budget at the pilot's size, by validation NLL alone, in seed 9001. With 3 nodes a
    level, all visited 49% of the valid nodes. Against the best dense tree the best of them lost 0.05 to 0.06, and pruning that tree
    after training lost 0.11. So we expect the quality gate to fail.
  - >-
    A threshold on mass lost 0.05 at the same visits, and a cost for each visit 0.30 at 21% of them. Designs whose dense
    form was worse lost only 0.03; they were not chosen, as the dense arm should be the best that we have.
  - >-
    One timing under heavy load put READ on demand at 2.7 times the speed of dense READ at 4,096 tokens, and level with flat
    attention there.
  - The large stage's size is a guess.
  - The rehearsal was run before this plan was registered.

gates:
  same_read:
    says: Unfolding on demand gives the NLL of the READ over the whole heap, with a budget and without
    check: max(abs(dense.on_demand.nll - dense.nll), abs(sparse.on_demand.nll - sparse.nll)) < 1e-4
    validity: true
  sound:
    says: Root and details give back the embeddings, and all gradients are finite
    check: sparse.closure_mse < 1e-10 and sparse.finite and dense.finite
    validity: true
  half_the_visits:
    says: Summed over all target steps, at most half of the valid nodes are unfolded
    check: sparse.on_demand.visited <= 0.50
    control: {sparse: dense}
  keeps_quality:
    says: That costs at most 0.02 against a model trained and read densely
    check: sparse.on_demand.nll - dense.nll <= 0.02
    seeds: interval
  twice_as_fast:
    says: At some length it is twice as fast as dense READ
    check: max(sparse.milliseconds.dense / sparse.milliseconds.on_demand) >= 2
  twice_as_fast_as_flat:
    says: At some length it is twice as fast as flat attention
    check: max(sparse.milliseconds.flat / sparse.milliseconds.on_demand) >= 2
  beats_pruning:
    says: Training with the budget beats applying it afterwards by 0.02
    check: dense.pruned.nll - sparse.on_demand.nll >= 0.02
    seeds: interval

conclusions:
  fewer_visits: [half_the_visits, keeps_quality]
  lower_latency: [twice_as_fast]
  faster_than_flat: [twice_as_fast_as_flat]
  training_helps: [beats_pruning]

report:
  speed_over_dense_at_32: sparse.milliseconds.dense[0] / sparse.milliseconds.on_demand[0]
  flops_over_dense_at_32: sparse.megaflops.on_demand[0] / sparse.megaflops.dense[0]
  flops_over_dense_at_4096: sparse.megaflops.on_demand[-1] / sparse.megaflops.dense[-1]
  memory_over_dense_at_4096: sparse.peak_megabytes.on_demand[-1] / sparse.peak_megabytes.dense[-1]
