id: M0-ROT-C02C
statement: >-
  Across eight seeds, a masked-prediction loss with no structural label chooses the permutations that keep the
  edges along which the data are correlated, and has no stable preference when the data are independent.
depends_on: [M0-ROT-C02B]
boundary:
  - The candidates are a fixed list, and the data are synthetic, made on a tree that one of them restores.
  - Where the tree is in order, a pass means that scrambling it hurts, not that rotating it helps.
  - Nothing here concerns language, inventing operators, finding an unknown tree, or speed.
known:
  - C1 to C9 are the study's gates, which it wrote after seeing seed 42. Its figures for all eight seeds were
    known. It passed all nine, with an exact winner in 8 of 8 structured runs and a mean abs(r) of 0.217 on
    independent data.
  - Seed 42 repeats the runs of M0-ROT-C02B. The arms weak and scrambled draw candidates that the study never saw.
  - The sharper gates were written before any run of ours.
  - After that and before registration, all arms were tried in seed 542; the batch of weak and scrambled was
    then halved to save time. The arms structured and iid were run in seed 42, to compare with the study. No
    gate changed.
gates:
  C1:
    says: On structured data, an exact candidate wins in at least 7 seeds
    check: structured.winner == "exact"
    seeds: 7/8
  C2:
    says: On structured data, the exact candidates take 90% of the mass on average
    check: structured.exact_mass >= 0.90
    seeds: mean
  C3:
    says: They take three quarters of it in every seed
    check: structured.exact_mass >= 0.75
  C4:
    says: On structured data, the loss falls with the share of edges kept
    check: structured.r <= -0.90
    seeds: mean
  C5:
    says: On independent data, an exact candidate wins in at most 4 seeds
    check: iid.winner != "exact"
    seeds: 4/8
  C6:
    says: On independent data, the exact candidates take at most half the mass on average
    check: iid.exact_mass <= 0.50
    seeds: mean
  C7:
    says: On independent data, exact and random candidates tie on average
    check: abs(iid.mse.exact - iid.mse.random) <= 0.02
    seeds: mean
  C8:
    says: On independent data, the mean correlation of loss and edges kept is small
    check: abs(over_seeds(mean, iid.r)) <= 0.40
  C9:
    says: Each candidate is undone by its inverse
    check: structured.echo.error < 1e-12
    validity: true
  exact_is_exact:
    says: The exact candidates keep every edge
    check: structured.exact_edges_kept == 1
    validity: true
  no_leak:
    says: Independent nodes cannot be predicted, so no hidden value reaches the predictor
    check: iid.mse.exact >= 0.97
    validity: true
  winners:
    says: On structured data, an exact candidate wins in all 8 seeds
    check: structured.winner == "exact"
    seeds: 8/8
    control: {structured: iid}
  structured_gap:
    says: In every seed, random candidates lose to exact ones by 0.10
    check: structured.mse.random - structured.mse.exact >= 0.10
    control: {structured: iid}
  no_iid_bias:
    says: On independent data, at most 32% of 512 separate selectors choose an exact candidate; chance is near 25%
    check: iid.replica_exact_share <= 0.32
    seeds: mean
    control: {iid: structured}
  no_iid_trend:
    says: On independent data, the correlation is small even where signs cannot cancel
    check: abs(iid.r) <= 0.40
    seeds: mean
    control: {iid: structured}
  no_iid_advantage:
    says: On fresh independent data, the winner is no better than the average candidate
    check: abs(iid.winner_advantage) <= 0.01
    control: {iid: structured}
  weak_correlation:
    says: At a correlation of 0.5, among new candidates and the identity, those that keep every edge win
    check: weak.intact_mass >= 0.75 and weak.r <= -0.90
    control: {weak: iid}
  identity_ties:
    says: On a tree that is in order, an exact rotation is as good as doing nothing, and no better
    check: abs(weak.mse.identity - weak.mse.exact) <= 0.01
  restores_the_tree:
    says: On heaps stored out of order, the candidate that restores the tree wins, and beats the identity by 0.10
    check: scrambled.intact_mass >= 0.75 and scrambled.mse.identity - scrambled.winner_mse >= 0.10
    control: {scrambled: weak}
conclusions:
  published: [C1, C2, C3, C4, C5, C6, C7, C8]
  sharper: [winners, structured_gap, no_iid_bias, no_iid_trend, no_iid_advantage, weak_correlation, identity_ties,
    restores_the_tree]
