id: S3-VALUE-COMPOSE-C01
statement: >-
  When the decoder may read only four source vectors, learned merges of nodes with a structure state and a gated value
  beat segment means by 0.05, and replacing their route costs 0.05.
depends_on: [S3-WMT-FRONTIER-C01]

boundary:
  - >-
    Segment means here keep a linear path from the embeddings, with positions, to the decoder. That makes them a harder
    rival than the study's, which ended in tanh.
  - Another route also gives the decoder unfamiliar input. Its damage is not what training with that route would cost.
  - The arms share one recipe, with no tuning stage. The models are small, and English to Chinese only.

known:
  - >-
    The design was explored at the pilot's size, by validation NLL alone, in seed 9001: 12 runs of two-channel nodes and
    5 of segment means, whose best was 4.636. The recipe is that of S2-LIFT-GAP-C01. The one-channel arm was not run.
  - >-
    On the fixed route, two-channel nodes reached 4.63 at best. Sampling the route in training did no better. The
    chosen route reached 4.611, perhaps by luck, as a close variant reached 4.635; the fixed route then cost 0.02 and a random one 0.09. A route held less to balance lost
    0.08 under both, but reached only 4.641. So we expect both main gates to fail.
  - The large stage's size is a guess.
  - The rehearsal was run before this plan was registered.

gates:
  four_vectors:
    says: No arm hands the decoder more than four vectors
    check: max(two_channel.most_vectors, one_channel.most_vectors, segment_means.most_vectors) <= 4
    validity: true
  sound:
    says: Both frontiers hold each token exactly once, and all gradients are finite
    check: >-
      two_channel.miscovered_tokens + one_channel.miscovered_tokens == 0
      and all(two_channel.finite, one_channel.finite, segment_means.finite)
    validity: true
  beats_means:
    says: Two-channel nodes beat segment means by 0.05
    check: segment_means.nll - two_channel.nll >= 0.05
    seeds: interval
  route_matters:
    says: The cheapest of the fixed route and three random ones costs 0.05
    check: min(two_channel.fixed_route.damage, min(two_channel.random_route.damage)) >= 0.05
    seeds: interval
  matches_means:
    says: They trail segment means by at most 0.02
    check: two_channel.nll - segment_means.nll <= 0.02
    seeds: interval
  beats_one_channel:
    says: They beat the study's nodes, on the same kind of route, by 0.05
    check: one_channel.nll - two_channel.nll >= 0.05
    seeds: interval

conclusions:
  better_than_means: [beats_means, route_matters]
  keeps_content: [matches_means, beats_one_channel]

report:
  random_route_damage: mean(two_channel.random_route.damage)
  agreement_with_fixed_route: two_channel.agreement.fixed
