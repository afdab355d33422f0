id: S1-ROT-LANG-C01
statement: >-
  When a missing word is predicted from the root of a heap of its context, rotations that keep the tree's edges give a
  lower held-out loss than random permutations of the same subheaps and than no rotation, are chosen steadily across
  seeds, and carry over better to deeper heaps. With shuffled words, the lower loss and the steady choice vanish.
depends_on: [M0-ROT-C02C]

boundary:
  - >-
    A pass does not show syntax. The gap lies in the middle of the heap, and one FOLD serves every node, so the leaves at
    the two ends are the easiest to keep. Mirroring both halves puts the nearest words there. Any sequence in which
    near symbols matter most might choose the same, and a gap elsewhere would favour another rotation or none.
  - >-
    A model with weights for each address could undo any fixed order, and one with a FOLD for each depth could undo a
    mirror of all subheaps at one depth. Ours has neither. Its FOLD treats left and right differently, so no two candidates
    tie by symmetry.
  - >-
    A mirror is defined at every depth, and a shuffle is not. In a deeper heap, each leaf of the winner becomes a subheap,
    kept in order or reversed, whichever is better on validation text. That rule continues a mirror exactly, so the gate on
    carrying over against random permutations leans towards mirrors. Many of the added leaves lie beyond the sentence.
  - >-
    Each candidate has its own FOLD, and they share the embedding and the decoder. The selector therefore picks the order
    that learns fastest in 500 steps. With one FOLD for all, the choice was not steady; see below.
  - >-
    The models are tiny and see less than one pass over the text. The gain over no rotation shrank with longer training.
    Only the 500 commonest English words and marks are predicted or told apart.
  - The random arm chooses among seven permutations, as the keeping arm does among seven mirrors. A wider search could find better ones.
  - The open arm and the arms on shuffled words are not tuned, and choose at the learning rate 0.01.

known:
  - >-
    About 90 short runs explored the design, on validation text alone, in seeds 9001 to 9004. No model of this claim has
    been scored on the test pool. The task was designed in the hope that mirroring one half would help.
  - >-
    With fixed orders, mirroring one half gained 0.22 to 0.25 over no rotation. When the decoder read the root's two children
    and not the root, it gained only 0.04.
  - >-
    With one FOLD for all candidates, a mirror won 15 of 29 open contests, over several selector settings and three forms
    of FOLD, and the best mirror won none. That design was dropped.
  - >-
    With a FOLD for each candidate and 16 dimensions, mirror_1_all won 6 of 6 open contests (three seeds, two forms of
    the selector), so the gate names it. With 32 dimensions, mirror_1_left led it narrowly in 3 of 3. On shuffled words,
    no candidate got more than 0.08 in one run.
  - >-
    In two seeds of nearly the final design, the NLL was 3.42 and 3.44 for keeping, 3.55 and 3.66 for random, 3.60 and 3.62 for
    none, and 3.50 twice for same_ends. On deeper heaps, keeping rose least or about as little as same_ends. On shuffled
    words, none led keeping by 0.05.
  - >-
    The best of five settings of the learning rates gave 3.50 for none, and the best of four 3.40 for keeping. With five times
    the winner's steps, the gain over none fell from 0.18 to 0.09. With 48 dimensions, keeping trailed none by 0.16 at a
    choosing rate of 0.01, and led it by 0.18 at 0.003 (by 0.12 if each gets its better rate). So we expect a pass, most
    narrowly against none and same_ends.
  - For the winner's training, 0.04 was the best learning rate of those tried for keeping, random and none, so all arms use it.
  - The rehearsal was run before this plan was registered.

gates:
  finite:
    says: All gradients are finite
    check: >-
      all(keeping.finite, random.finite, none.finite, same_ends.finite, open.finite, keeping_shuffled.finite,
      random_shuffled.finite, none_shuffled.finite, open_shuffled.finite)
    validity: true
  rivals_learn:
    says: Each rival beats word frequencies by 0.5
    check: none.unigram_nll - max(random.nll, none.nll, same_ends.nll) >= 0.5
    stages: [news]
    validity: true
  order_is_lost:
    says: Shuffling the words costs the model without rotation 0.5
    check: none_shuffled.nll - none.nll >= 0.5
    stages: [news]
    validity: true
  as_labelled:
    says: The keeping arm's winner keeps every edge, and the winners among shuffles do not
    check: keeping.winner.edges_kept == 1 and max(random.winner.edges_kept, same_ends.winner.edges_kept) < 1
    validity: true
  beats_random:
    says: The chosen mirror beats the chosen random permutation by 0.02
    check: random.nll - keeping.nll >= 0.02
    seeds: interval
    control: {random: random_shuffled, keeping: keeping_shuffled}
  beats_none:
    says: It beats no rotation by 0.02
    check: none.nll - keeping.nll >= 0.02
    seeds: interval
    control: {none: none_shuffled, keeping: keeping_shuffled}
  needs_word_order:
    says: Its lead over random permutations is 0.02 larger on real sentences than on shuffled words
    check: (random.nll - keeping.nll) - (random_shuffled.nll - keeping_shuffled.nll) >= 0.02
    seeds: interval
  same_winner:
    says: Among the identity, 7 mirrors and 7 shuffles, the mirror of both halves wins in 7 of 8 seeds
    check: open.winner.name == "mirror_1_all"
    seeds: 7/8
    control: {open: open_shuffled}
  mirrors_gain_mass:
    says: In that contest, mirrors get 0.25 more of the mass than they do on shuffled words
    check: open.mass.mirror - open_shuffled.mass.mirror >= 0.25
    seeds: interval
  carries_better_than_random:
    says: At both unseen depths, the mirror's loss rises by 0.02 less than the random permutation's
    check: >-
      min(random.nll_deeper_1 - keeping.nll_deeper_1, random.nll_deeper_2 - keeping.nll_deeper_2)
      - (random.nll - keeping.nll) >= 0.02
    seeds: interval
  carries_better_than_none:
    says: At both unseen depths, it rises by 0.02 less than with no rotation
    check: >-
      min(none.nll_deeper_1 - keeping.nll_deeper_1, none.nll_deeper_2 - keeping.nll_deeper_2)
      - (none.nll - keeping.nll) >= 0.02
    seeds: interval
  beats_same_ends:
    says: The mirror beats by 0.02 a shuffle that moves each subheap's first and last word as a mirror does
    check: same_ends.nll - keeping.nll >= 0.02
    seeds: interval

conclusions:
  language_chooses: [beats_random, beats_none, needs_word_order, same_winner, mirrors_gain_mass,
    carries_better_than_random, carries_better_than_none]
  do_not_scramble: [beats_random, needs_word_order, carries_better_than_random]
  rotation_helps: [beats_none, carries_better_than_none]
  steady_choice: [same_winner, mirrors_gain_mass]
  more_than_the_ends: [beats_same_ends]

report:
  random_minus_none: random.nll - none.nll
  lead_over_random_when_shuffled: random_shuffled.nll - keeping_shuffled.nll
  lead_over_none_when_shuffled: none_shuffled.nll - keeping_shuffled.nll

tables:
  main: {metrics: [nll, nll_deeper_1, nll_deeper_2], best: min, digits: 3}
  audit: {metrics: [winner.edges_kept, winner.paths_kept], best: none, digits: 2}
