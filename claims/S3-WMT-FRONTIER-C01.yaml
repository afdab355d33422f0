id: S3-WMT-FRONTIER-C01
statement: >-
  When the decoder may read only four source vectors, learned merges of neighbours beat fixed merges, random merges
  and segment means, and replacing the learned merges hurts.
depends_on: [S3-WMT-LEARNED-FOLD-C01]

boundary:
  - A pass would show that subtrees carry information well under this budget, not that they are syntax.
  - leaf_oracle sees every position. It is a reference, not a rival.
  - The models are small, unregularised and English to Chinese only. Their NLL does not compare with the study's.

known:
  - >-
    F1 to F3 and U1 to U4 are the study's gates. With one seed it met F1 by 0.0025 and F2 by 0.10, missed F3 by 0.09,
    and missed U3 with swaps that cost 0.01 and 0.03. It registered five seeds and never ran them.
  - >-
    The news stage was sized in seed 9001, in bf16, by validation NLL; no test figure was looked at. Before the gates
    were written, at d = 64, batch 64 and a learning rate of 0.01, target_only reached 5.69, fixed_frontier 5.62 and
    flat_k 5.47, so we expect F3, U1 and U2 to fail.
  - >-
    Afterwards learned_frontier was tried at d = 48 with three recipes. At batch 64 it reached 5.99 with a learning
    rate of 0.015 (target_only 5.74) and 5.69 with 0.007, and hardly used its source. At batch 32 and 0.005 it
    reached 5.62, still falling, and another sentence's source cost 0.16. All arms get that recipe, which was thus
    chosen to suit the learned one. No gate changed.
  - The rehearsal was run before this plan was registered.

gates:
  four_vectors:
    says: No rival hands the decoder more than four vectors
    check: >-
      max(learned_frontier.most_vectors, fixed_frontier.most_vectors, random_frontier.most_vectors,
      bounded_frontier.most_vectors, flat_k.most_vectors) <= 4
    validity: true
  covers_once:
    says: Every frontier holds each token exactly once
    check: >-
      max(learned_frontier.miscovered_tokens, fixed_frontier.miscovered_tokens,
      random_frontier.miscovered_tokens, bounded_frontier.miscovered_tokens) == 0
    validity: true
  padding_is_ignored:
    says: Padding changes no fixed or random route
    check: fixed_frontier.moved_by_padding == 0 and random_frontier.moved_by_padding == 0
    validity: true
  finite:
    says: All rivals' gradients are finite
    check: >-
      all(learned_frontier.finite, fixed_frontier.finite, random_frontier.finite, bounded_frontier.finite,
      flat_k.finite)
    validity: true
  F1:
    says: Learned merges beat fixed ones
    check: fixed_frontier.nll - learned_frontier.nll > 0
    seeds: mean
  F2:
    says: They beat random ones
    check: random_frontier.nll - learned_frontier.nll > 0
    seeds: mean
  F3:
    says: They beat segment means
    check: flat_k.nll - learned_frontier.nll > 0
    seeds: mean
  U1:
    says: They beat each seed's best four-vector rival by 0.05 on average
    check: min(fixed_frontier.nll, random_frontier.nll, flat_k.nll) - learned_frontier.nll >= 0.05
    seeds: mean
  U2:
    says: The 95% interval of that lead lies above 0
    check: min(fixed_frontier.nll, random_frontier.nll, flat_k.nll) - learned_frontier.nll > 0
    seeds: interval
  U3:
    says: Swapping in the fixed route costs 0.05, and so does the random one
    check: min(learned_frontier.fixed_route.damage, learned_frontier.random_route.damage[0]) >= 0.05
    seeds: mean
  U4:
    says: The learned route beats that of the untrained scorer
    check: learned_frontier.untrained_route.damage > 0
    seeds: mean
  uses_source:
    says: Another sentence's source costs the learned frontier 0.05
    check: learned_frontier.source_shuffle.damage >= 0.05
    control: {learned_frontier: target_only}
  beats_no_source:
    says: It beats a model that has no source by 0.05
    check: target_only.nll - learned_frontier.nll >= 0.05
    seeds: interval
  clear_of_other_trees:
    says: It beats both the fixed and the random frontier by 0.02, beyond seed noise
    check: min(fixed_frontier.nll, random_frontier.nll) - learned_frontier.nll >= 0.02
    seeds: interval
  every_swap_hurts:
    says: The cheapest of the fixed, the untrained and three random routes costs 0.02, beyond seed noise
    check: >-
      min(learned_frontier.fixed_route.damage, learned_frontier.untrained_route.damage,
      min(learned_frontier.random_route.damage)) >= 0.02
    seeds: interval
  wins_at_equal_scale:
    says: With its leaves bounded like its parents, and like segment means, it beats those by 0.02
    check: flat_k.nll - bounded_frontier.nll >= 0.02
    seeds: interval

conclusions:
  published: [F1, F2, F3, U1, U2, U3, U4]
  sharper: [uses_source, beats_no_source, clear_of_other_trees, every_swap_hurts, wins_at_equal_scale]

report:
  gap_to_leaf_oracle: learned_frontier.nll - leaf_oracle.nll
  gain_from_bounding: learned_frontier.nll - bounded_frontier.nll
  agreement_with_fixed_above_chance: learned_frontier.agreement.fixed - learned_frontier.agreement.chance
