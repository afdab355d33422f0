id: S3-WMT-LEARNED-FOLD-C01
statement: >-
  Translation loss alone can learn which neighbours to merge, and a decoder that sees the whole tree uses the
  inner nodes that result.

boundary:
  - It concerns a decoder that can also read every leaf. S3-WMT-FRONTIER-C01 closes that bypass.
  - Hiding nodes from a trained decoder mixes lost information with unfamiliar input.
  - The models are small, unregularised and English to Chinese only. Their NLL does not compare with the study's.

known:
  - >-
    The study rejected this with one seed: its learned tree trailed the fixed one by 0.024, hiding the inner nodes
    changed NLL by -0.0014, and one mean vector beat every other model. It registered no thresholds, so L1 to L4 put
    its four predictions into numbers of ours.
  - >-
    To size the news stage, three arms were trained on its data in seed 9001, in bf16. All were best after 3 epochs,
    with validation NLLs of 5.69 for target_only, 5.36 for bag_of_words and 5.53 for learned_tree, to which another
    sentence's source added 0.66. No test figure was looked at. The gates had been written by then, and we expect
    beats_bag_of_words to fail.
  - The rehearsal was run before this plan was registered.

gates:
  L1:
    says: The learned tree trains without merge labels, and some output is not empty
    check: learned_tree.finite and learned_tree.nonempty > 0
    validity: true
  whole_tree:
    says: Each root holds every token of its sentence exactly once
    check: learned_tree.miscovered_tokens == 0 and bounded_tree.miscovered_tokens == 0
    validity: true
  L2:
    says: The learned tree is at least as good as the fixed one
    check: fixed_tree.nll - learned_tree.nll >= 0
    seeds: mean
  L3:
    says: Hiding the inner nodes raises NLL
    check: learned_tree.leaves_only.damage > 0
  L4:
    says: Most sentences have a merge order of their own, and permuting the tokens changes most
    check: learned_tree.routes.distinct > 0.5 and learned_tree.routes.changed > 0.5
  uses_source:
    says: Another sentence's source costs the learned tree 0.05
    check: learned_tree.source_shuffle.damage >= 0.05
    control: {learned_tree: target_only}
  beats_no_source:
    says: The learned tree beats a model that has no source by 0.05
    check: target_only.nll - learned_tree.nll >= 0.05
    seeds: interval
  scale_shows_order:
    says: At this size word order is worth something, so the flat encoder beats one mean vector
    check: bag_of_words.nll - flat_seq.nll > 0
    seeds: interval
  beats_bag_of_words:
    says: The learned tree beats one mean vector
    check: bag_of_words.nll - learned_tree.nll > 0
    seeds: interval
  inner_nodes_matter:
    says: Hiding the inner nodes costs 0.02
    check: learned_tree.leaves_only.damage >= 0.02
  inner_nodes_matter_at_equal_scale:
    says: It does so when the leaves are bounded like the parents
    check: bounded_tree.leaves_only.damage >= 0.02
  route_is_learned:
    says: The scorer's untrained weights, which also give varied routes, cost 0.02
    check: learned_tree.untrained_route.damage >= 0.02
  route_is_learned_at_equal_scale:
    says: They do so when the leaves are bounded
    check: bounded_tree.untrained_route.damage >= 0.02

conclusions:
  published: [L1, L2, L3, L4]
  sharper: [uses_source, beats_no_source, scale_shows_order, beats_bag_of_words, inner_nodes_matter,
    inner_nodes_matter_at_equal_scale, route_is_learned, route_is_learned_at_equal_scale]

report:
  root_only_damage: learned_tree.root_only.damage
  distinct_untrained_routes: learned_tree.untrained_routes.distinct
  inner_attention_gained_by_bounding: bounded_tree.inner_attention - learned_tree.inner_attention
