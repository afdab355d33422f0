id: M0-ROT-C01
statement: >-
  After n doublings by an invertible map that keeps the order, a sorted set needs only its base and n
  descriptors, and one comparison rule shared by all levels finds any key in about n steps.
boundary:
  - The map, the addition of a constant, is given. Only the place of one cut is learned.
  - The search is no faster than binary search in a sorted array; what it saves is memory.
  - Nothing here concerns unordered data, meaning or cryptography.
known:
  - P1 to P7, increasing and array_search are the study's gates. Its figures for seed 42 were known, and it
    passed all nine.
  - Known for seed 42 was that a real search of the broken order finds 0.169 of the keys, and 0.014 at their
    old index. order_is_needed counts every key found and keeps the study's 0.10, so it was expected to fail.
  - Also known for seed 42 were the most comparisons (n + 5), the means (20.17 against a sorted array's 19.95)
    and the learned cut (-0.477), and that the untrained rule (1, 0) passes P2. No sharper gate had been run.
  - After the gates were written and before registration, all arms were tried in seed 542, where only
    order_is_needed failed, and the arms ordered and broken in seed 42, to compare with the study. No gate
    changed.
gates:
  P1:
    says: The exact rule finds every queried key at its index, at every depth
    check: ordered.accuracy == 1
    control: {ordered: broken}
  P2:
    says: A rule learned at depths 1 to 4 holds at depths 5 to 16
    check: ordered.rule.accuracy >= 0.999
  P3:
    says: Taking a sector's offsets from a key of the written-out set gives its base key
    check: ordered.inverse_accuracy == 1
    validity: true
  P4:
    says: No search takes more than n + 6 comparisons
    check: ordered.most_extra_comparisons <= 6
  P5:
    says: At depth 16, the written-out keys take 1000 times the bytes of the base and descriptors
    check: ordered.storage_ratio >= 1000
  P6:
    says: Breaking the order leaves at most 10% of the queried keys in their slots
    check: broken.deepest.unmoved <= 0.10
  P7:
    says: A 17th doubling is refused, and so is a search that needs a 21st comparison
    check: ordered.budget.growth == "BUDGET_EXHAUSTED" and ordered.budget.last_key == "BUDGET_EXHAUSTED"
    validity: true
  increasing:
    says: The written-out set is strictly increasing at every depth
    check: ordered.increasing
    validity: true
  array_search:
    says: Binary search in the written-out set is always right
    check: ordered.array_accuracy == 1
    validity: true
  budget_kept:
    says: Under every budget, a search stops exactly when the next comparison would exceed it
    check: ordered.budget.violations == 0
    validity: true
  absent_keys:
    says: Both rules answer NOT_FOUND for every absent key, the neighbours of stored keys among them
    check: ordered.absent_refused == 1
  no_spare_step:
    says: No search takes more than n + 5 comparisons, whether the key is there or not
    check: ordered.most_extra_comparisons <= 5
  near_sorted_array:
    says: At depth 16, a search costs on average less than one comparison more than in a sorted array
    check: ordered.deepest.mean_comparisons - ordered.deepest.array_comparisons < 1
  learned_margin:
    says: At depth 16, every decision lies a quarter of a span or more on the right side of the learned cut
    check: ordered.rule.margin >= 0.25
    control: {ordered: untrained}
  order_is_needed:
    says: A real search of the broken order finds at most 10% of the keys, in whatever slot
    check: broken.deepest.found <= 0.10
    control: {broken: ordered}
conclusions:
  published: [P1, P2, P4, P5, P6]
  sharper: [absent_keys, no_spare_step, near_sorted_array, learned_margin, order_is_needed]
