id: S2-LIFT-GAP-C02
statement: >-
  With the same decoder, size and search, a lifting tree under recursive READ translates better than its own mixed leaves
  under flat attention, on average over English to Chinese and Chinese to English.
depends_on: [S2-LIFT-GAP-C01]

boundary:
  - The models are small, and trained briefly on little text in one pair of languages.
  - >-
    The tree and its READ are tested together. A pass does not say which of them helps, nor that the tree's spans mean anything:
    they are fixed halves of the sentence.
  - >-
    Most parameters are in the shared embedding. In the pilot's encoder and reader, the leaves have 39% more than the tree, and
    the GRU 49% more.
  - >-
    Both directions use the same pairs, and the intervals count a pair once. Sentences from one article count as independent.
    The pools are split by the English side, so 3 of the 1,431 test pairs of the pilot have a Chinese side that is also in the
    training pool.
  - The search covers the learning rate, and on a GPU also dropout. The rest of the recipe was chosen on the tree and the GRU.

known:
  - >-
    In S2-LIFT-GAP-C01 the tree led the bidirectional GRU by 0.019, from English to Chinese, on this claim's test pool. The tree is
    unchanged. No model has been scored on the test pool in the other direction, and neither flat arm in its present form.
  - >-
    By validation NLL in seeds 9101 and 9102, over six learning rates from 0.002 to 0.012, the best rate was 0.007. There the tree had
    4.376, the GRU 4.406, and the leaves, with four steps of mixing and one head, 4.426.
  - >-
    The leaves' design then had 10 more tries, by validation NLL in seed 9201 at the rate 0.008, where the tree had 4.370. More steps, wider
    steps, dilated steps and a slot for the sentence's mean gave 4.433 to 4.455. More heads helped: 4.421 with two, 4.411 with four and 4.409
    with six, which is as many as the size allows. Eight heads with two steps gave 4.417, and three heads that each scale their own
    context 4.418. Adding dilation and the mean to six heads gave 4.407, which is within the noise, and was dropped.
  - >-
    In that seed three heads also took the GRU from 4.409 to 4.382, so it has them too. A tree with three steps of mixing had 4.412.
    Before all this, the tree's design had 23 tries and the GRU's 7.
  - >-
    From Chinese to English, in that seed and with one head, the tree had 3.932, the GRU 3.945 and the leaves 3.991.
  - So we expect hierarchy to pass narrowly, parity to pass, and superiority to fail. The size of the large stage is a guess.
  - The rehearsal was run before this plan was registered.

gates:
  same_size:
    says: Every arm's parameters are within 5% of every other's
    check: >-
      max(tree.parameters, leaves.parameters, bigru.parameters)
      / min(tree.parameters, leaves.parameters, bigru.parameters) <= 1.05
    stages: [pilot, large]
    validity: true
  sound:
    says: Root and details give back the embeddings, and all gradients are finite
    check: tree.closure_mse < 1e-10 and all(tree.finite, leaves.finite, bigru.finite)
    validity: true
  beats_leaves:
    says: The tree beats its own leaves by 0.02
    check: leaves.nll - tree.nll >= 0.02
  matches_bigru:
    says: It trails the bidirectional GRU by at most 0.02
    check: tree.nll - bigru.nll <= 0.02
  far_ahead_of_leaves:
    says: It beats its leaves by 0.05
    check: leaves.nll - tree.nll >= 0.05
  far_ahead_of_bigru:
    says: It beats the bidirectional GRU by 0.05
    check: bigru.nll - tree.nll >= 0.05

conclusions:
  hierarchy: [beats_leaves]
  parity: [matches_bigru]
  superiority: [far_ahead_of_leaves, far_ahead_of_bigru]

report:
  mass_on_leaves: tree.stop_mass[-1]
  cost_of_reading_only_leaves: tree.force_leaf.damage

tables:
  main: {metrics: [nll], best: min, digits: 3}
  bleu: {metrics: [bleu], best: max, digits: 1}
