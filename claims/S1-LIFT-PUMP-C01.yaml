id: S1-LIFT-PUMP-C01
statement: >-
  UNFOLD undoes FOLD exactly. A next-token loss on the root alone trains the predictor, and makes both the root and
  the pairings matter.
depends_on: [M0-DIFF-C01]

boundary:
  - The code has as many numbers as its input, so a perfect echo shows neither compression nor meaning.
  - The echo is a property of the algebra. No loss rewards it, and a frozen predictor has it too.
  - The models are small and trained briefly, on about a million tokens. Their NLL does not compare with the study's.

known:
  - >-
    P1 to P7 keep the study's thresholds. With one seed it passed all but P3, where a wrong root cost 0.07 of the
    tokens. With a small predictor a wrong root spoils the first of 16 tokens only, so we expect P3 to fail again.
  - >-
    To size the news stage, the arms learned and last_token were run once at that size, in seed 9001. Their
    validation NLLs were 7.03 and 6.06, both still falling; no test NLL was looked at. The gates were written after
    that, and we expect beats_last_token to fail.
  - >-
    That run's closure error in fp32 was 6.7e-6, close to P1's limit. It measures how much the trained predictor
    amplifies rounding, so P1 is an ordinary gate, and the implementation is checked in fp64.
  - The rehearsal was run before this plan was registered.

gates:
  P1:
    says: In fp32, random trees of depth 1 to 6 come back within 1e-5
    check: learned.closure_error.fp32 < 1e-5
  exact_closure:
    says: In fp64 they come back within 1e-10, with the trained and with the frozen predictor
    check: learned.closure_error.fp64 < 1e-10 and frozen.closure_error.fp64 < 1e-10
    validity: true
  P2:
    says: Blocks of text come back, state by state and token by token
    check: learned.echo.state_mse < 1e-10 and learned.echo.tokens >= 0.999 and learned.echo.blocks >= 0.99
    validity: true
  P3:
    says: A zero root, or another block's, costs the echo 10% of its tokens
    check: max(learned.echo.root_zero.drop, learned.echo.root_shuffle.drop) >= 0.10
  P4:
    says: Another block's details cost it 10% at some level, as the algebra requires
    check: max(learned.echo.detail_shuffle.drop) >= 0.10
    validity: true
  P5:
    says: Gradients are finite and reach the predictor, whose weights move
    check: learned.finite and learned.predictor.gradient_norm > 0 and learned.predictor.moved >= 1e-4
    validity: true
  frozen_is_frozen:
    says: The frozen predictor does not move
    check: frozen.predictor.moved == 0
    validity: true
  P6:
    says: The trained predictor beats the frozen one by 0.02
    check: frozen.nll - learned.nll >= 0.02
    seeds: mean
  P7:
    says: Another block's root costs 0.10, and its right children 0.02 at some level
    check: learned.root_shuffle.damage >= 0.10 and max(learned.pair_break.damage) >= 0.02
  beats_unigram:
    says: The root beats counting tokens by 0.05
    check: learned.unigram_nll - learned.nll >= 0.05
    seeds: interval
  beats_mean_pool:
    says: It beats the mean embedding, which has no tree
    check: mean_pool.nll - learned.nll > 0
    seeds: interval
  beats_last_token:
    says: It beats the last token alone
    check: last_token.nll - learned.nll > 0
    seeds: interval
  mirrored_beats_last_token:
    says: So does a root in which the last token, not the first, weighs most
    check: last_token.nll - mirrored.nll > 0
    seeds: interval
  pairing_matters:
    says: Pairing the block's own tokens differently costs 0.02 at some level
    check: max(learned.pair_swap.damage) >= 0.02
    control: {learned: mean_pool}
  training_adds_dependence:
    says: Breaking the pairs costs more with a trained predictor than with a frozen one
    check: max(learned.pair_break.damage) - max(frozen.pair_break.damage) > 0
    seeds: interval
  root_holds_more_than_one_leaf:
    says: Another block's root costs the echo 2% of its tokens more than the first of 16
    check: learned.echo.root_shuffle.drop >= 1 / 16 + 0.02
    control: {learned: frozen}

conclusions:
  published: [P1, P2, P3, P4, P5, P6, P7]
  sharper: [beats_unigram, beats_mean_pool, beats_last_token, mirrored_beats_last_token, pairing_matters,
    training_adds_dependence, root_holds_more_than_one_leaf]

report:
  gain_from_mirroring: learned.nll - mirrored.nll
