id: S2-LIFT-GAP-C01
statement: >-
  With the same decoder, size and tuning stage, an invertible lifting tree under recursive READ translates as well as
  the best of a GRU, a bidirectional GRU and a small Transformer, and its inner nodes are in use.
depends_on: [S2-LIFT-WMT-C01]

boundary:
  - >-
    The models are small, trained briefly on little text, and English to Chinese only. Transformers are known to need
    more of all that.
  - >-
    The tree's leaves are mixed with their neighbours before FOLD, so a pass credits that whole encoder, not the
    hierarchy alone.
  - Forcing READ to the leaves also gives the decoder unfamiliar input. Its damage is not what training without inner nodes would cost.
  - The tuning stage is the same for all arms, but the exploration before it was not; see below.

known:
  - >-
    The design was explored at the pilot's size, by validation NLL alone, mostly in seed 9001: 23 runs of dense trees,
    7 of the bidirectional GRU, 2 of the GRU and 4 of the Transformer. The shared recipe was chosen on the tree and
    the bidirectional GRU.
  - >-
    The last of those runs gave 4.40 for the tree (4.39 in seed 9002), 4.43 for the bidirectional GRU, 4.46 for the GRU
    and about 4.6 for the Transformer. The tree left 0.69 of the mass on its leaves, and forcing it there cost 0.16. So we
    expect parity, and no lead of 0.05.
  - >-
    Butterfly mixing (0.02 worse than neighbour mixing), top-down context and a second READ head were tried and dropped.
    With a layer norm on the nodes, READ put 0.98 of the mass or more on the leaves.
  - >-
    The search's options were set once and tried on the tree in seed 9002, on validation text. Repeats fell from 17% of the
    bigrams to 0.5%, where the references have 0.7%, and BLEU rose from 9.7 to 11.7.
  - The test pool is that of S2-LIFT-WMT-C01, but none of these models has been scored on it. The large stage's size is a guess.
  - The rehearsal was run before this plan was registered.

gates:
  same_size:
    says: Every arm's parameters are within 5% of every other's
    check: >-
      max(tree.parameters, gru.parameters, bigru.parameters, transformer.parameters)
      / min(tree.parameters, gru.parameters, bigru.parameters, transformer.parameters) <= 1.05
    stages: [pilot, large]
    validity: true
  sound:
    says: Root and details give back the embeddings, and all gradients are finite
    check: tree.closure_mse < 1e-10 and all(tree.finite, gru.finite, bigru.finite, transformer.finite)
    validity: true
  matches_gru:
    says: The tree trails the GRU by at most 0.02
    check: tree.nll - gru.nll <= 0.02
    seeds: interval
  matches_bigru:
    says: It trails the bidirectional GRU by at most 0.02
    check: tree.nll - bigru.nll <= 0.02
    seeds: interval
  matches_transformer:
    says: It trails the Transformer by at most 0.02
    check: tree.nll - transformer.nll <= 0.02
    seeds: interval
  leads:
    says: It beats each seed's best rival by 0.05
    check: min(gru.nll, bigru.nll, transformer.nll) - tree.nll >= 0.05
    seeds: interval
  always_wins:
    says: It beats all rivals in every seed, which on the large stage is 8 of 8
    check: min(gru.nll, bigru.nll, transformer.nll) - tree.nll > 0
  inner_mass:
    says: At most 0.90 of the mass stops on the leaves
    check: tree.stop_mass[-1] <= 0.90
  inner_nodes_matter:
    says: Forcing READ to the leaves costs 0.05
    check: tree.force_leaf.damage >= 0.05
  few_repeats:
    says: In every arm, at most 2% of the output's bigrams repeat an earlier one
    check: max(tree.repeats, gru.repeats, bigru.repeats, transformer.repeats) <= 0.02
  right_length:
    says: Every arm's output is within 10% of the references' length
    check: >-
      max(abs(tree.length_ratio - 1), abs(gru.length_ratio - 1), abs(bigru.length_ratio - 1),
      abs(transformer.length_ratio - 1)) <= 0.10
  beats_greedy:
    says: In every arm, beam search with its reward and penalty has a higher BLEU than greedy decoding
    check: >-
      min(tree.bleu - tree.greedy.bleu, gru.bleu - gru.greedy.bleu, bigru.bleu - bigru.greedy.bleu,
      transformer.bleu - transformer.greedy.bleu) > 0

conclusions:
  parity: [matches_gru, matches_bigru, matches_transformer, inner_mass, inner_nodes_matter]
  superiority: [leads, always_wins, inner_mass, inner_nodes_matter]
  generation: [few_repeats, right_length, beats_greedy]

report:
  fewest_repeats_when_greedy: min(tree.greedy.repeats, gru.greedy.repeats, bigru.greedy.repeats, transformer.greedy.repeats)
  bleu_over_best_rival: tree.bleu - max(gru.bleu, bigru.bleu, transformer.bleu)
