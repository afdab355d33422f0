id: M0-ROT-C02A
statement: >-
  A fixed program of subtree mirrors, applied in place, works as a private code, and a decoder learns its
  inverse from the reconstruction error alone, without adding a node.
boundary:
  - The decoder is given the six mirrors and their order, and learns six bits. No code emerges by itself.
  - With only 64 programs, the code is private against a wrong decoder, not against an attacker.
  - Nothing here concerns language, moving a kernel between addresses, or a cap on rounds.
known:
  - P1 to P9 and mirror_algebra are the study's gates. Its figures for seed 42 were known. It failed P7, as
    program B is its own inverse, and so P7 was expected to fail here in every seed.
  - Also known was that 22 of the 64 programs are their own inverse, that all 64 differ, that no single flipped
    bit gives an MSE below 0.219, and the errors after each decoding slot.
  - Learning all 64 programs, and mirrors of whole subtrees, had not been tried.
  - After the gates were written and before registration, all arms were tried in seed 542, where only P7
    failed, and the arms a and b in seed 42, to compare with the study. No gate changed.
gates:
  P1:
    says: The true inverse restores every heap
    check: a.inverse_error < 1e-12 and b.inverse_error < 1e-12
    validity: true
  P2:
    says: The decoder learns all six bits
    check: a.bits_right == 1 and b.bits_right == 1
  P3:
    says: The learned bits restore every heap
    check: a.learned_error < 1e-6 and b.learned_error < 1e-6
  P4:
    says: The code differs from the heap
    check: a.undecoded_mse > 0.10 and b.undecoded_mse > 0.10
  P5:
    says: The other program's decoder fails
    check: a.other_decoder_mse > 0.10 and b.other_decoder_mse > 0.10
  P6:
    says: Decoding fails with the first enabled bit turned off
    check: a.one_bit_off_mse > 0.05 and b.one_bit_off_mse > 0.05
  P7:
    says: Decoding fails with the right bits in the wrong order
    check: a.wrong_order_mse > 0.05 and b.wrong_order_mse > 0.05
  P8:
    says: Six decoding slots restore the heap, and some smaller number does not
    check: >-
      a.learned_error < 1e-6 and a.worst_partial_mse > 0.05
      and b.learned_error < 1e-6 and b.worst_partial_mse > 0.05
  P9:
    says: Encoding adds no node
    check: all(a.code_shape == [2048, 127, 4]) and all(b.code_shape == [2048, 127, 4])
    validity: true
  mirror_algebra:
    says: Each mirror is its own inverse, and some pairs do not commute
    check: a.mirrors_self_inverse and a.non_commuting_pairs > 0
    validity: true
  order_rule:
    says: Over all 64 programs, the wrong order is harmless exactly for those that are their own inverse
    check: a.wrong_order_if_self_inverse < 1e-12 and a.wrong_order_otherwise > 0.05
  only_one_decoder:
    says: Each of the 63 other decoders fails, every single flipped bit among them
    check: a.best_wrong_decoder_mse > 0.05 and b.best_wrong_decoder_mse > 0.05
  no_early_exit:
    says: Decoding fails at every slot before the last enabled mirror is undone
    check: a.best_unfinished_mse > 0.05 and b.best_unfinished_mse > 0.05
  whole_subtrees:
    says: With mirrors that reach the leaves, every program keeps every edge of the tree
    check: all_programs.edges_kept == 1
    control: {all_programs: a}
  learns_every_program:
    says: With those mirrors, and data that give no address away, all 64 programs are learned
    check: all_programs.programs_learned == 64
    control: {all_programs: unpaired}
conclusions:
  published: [P2, P3, P4, P5, P6, P7, P8]
  sharper: [order_rule, only_one_decoder, no_early_exit, whole_subtrees, learns_every_program]
