id: S2-LIFT-WMT-C01
statement: >-
  Trained on translation loss alone, a decoder learns to read a lifting tree from the root down. It stops at
  several depths, and depends on the tree's root, its details and its pairings.

boundary:
  - A pass shows that the tree is used. Whether it translates better than a flat encoder is a separate conclusion.
  - The tree holds as many numbers as its leaves and READ visits every node, so nothing is compressed or saved.
  - >-
    Damage mixes lost information with unfamiliar input, and no untrained control calibrates P4 to P6. An
    untrained READ would pass P7.
  - >-
    lifting_full sees an unordered bag of embeddings, so it is no upper bound. Only flat_seq gives its tokens
    context before they are read.
  - The models are small, unregularised and English to Chinese only. NLL does not compare between stages.

known:
  - >-
    The published study passed P1 to P8 with one seed, at two sizes. At the larger, its recursive model trailed
    the flat one by 0.28 NLL. P1 to P8 keep its thresholds; P1b and T1 are ours.
  - >-
    A prototype was trained with this recipe on the data of the news stage, of which the pilot uses a part. Its
    mean validation NLL over 3 seeds (sd below 0.02) was 6.25 for target_only, 5.71 for flat_seq, 6.33 for
    lifting_root, 5.95 for lifting_full and 6.06 for lifting_recursive. Its test NLL was seen too, and gave
    much the same order.
  - >-
    From those figures we expect T1 to fail, and P3 to be close and perhaps to fail. P2 compares with an arm that
    did worse than having no source, which is why P1b is added.
  - >-
    With tied output weights, dropout and a cosine schedule, one seed of the prototype reached a validation NLL
    of 5.37 with recursive READ and 5.32 with the flat encoder. That recipe is not tested here.
  - The rehearsal was run, and its size chosen, before this plan was registered.

gates:
  P1:
    says: The recursive model reaches an NLL of 6.55, a threshold that belongs to the published study's corpus
    check: lifting_recursive.nll <= 6.55
    stages: [smoke, full]
  P1b:
    says: It beats a model that has no source by 0.05
    check: target_only.nll - lifting_recursive.nll >= 0.05
  P2:
    says: It beats reading the root alone by 0.05
    check: lifting_root.nll - lifting_recursive.nll >= 0.05
  P3:
    says: It trails attention over all leaves by at most 0.10
    check: lifting_recursive.nll - lifting_full.nll <= 0.10
  P4:
    says: Another sentence's source costs 0.20
    check: lifting_recursive.source_shuffle.damage >= 0.20
  P5:
    says: Another sentence's root costs 0.05, and its details 0.02 at some level
    check: >-
      lifting_recursive.root_shuffle.damage >= 0.05
      and max(lifting_recursive.detail_shuffle.damage) >= 0.02
  P6:
    says: Breaking the pairs costs 0.02 at two levels or more
    check: count(lifting_recursive.pair_break.damage >= 0.02) >= 2
  P7:
    says: Two depths or more each keep 5% of the mass, and the leaves at most 90%
    check: count(lifting_recursive.stop_mass >= 0.05) >= 2 and lifting_recursive.stop_mass[-1] <= 0.90
  P8:
    says: UNFOLD returns the leaves, all gradients are finite, and some output is not empty
    check: >-
      lifting_recursive.closure_mse < 1e-10
      and lifting_recursive.finite
      and lifting_recursive.nonempty > 0
    validity: true
  T1:
    says: The recursive model has a lower NLL than the flat encoder
    check: flat_seq.nll - lifting_recursive.nll > 0
    seeds: interval

conclusions:
  mechanism: [P1, P1b, P2, P3, P4, P5, P6, P7, P8]
  translation_superiority: [T1]
  compression: []
  compute: []

report:
  gap_to_flat: lifting_recursive.nll - flat_seq.nll
  pair_swap_damage: max(lifting_recursive.pair_swap.damage)
  force_root_damage: lifting_recursive.force_root.damage
  force_leaf_damage: lifting_recursive.force_leaf.damage
