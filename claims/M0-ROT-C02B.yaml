id: M0-ROT-C02B
statement: >-
  In one seed, a masked-prediction loss with no structural label chooses the permutations that keep the edges
  along which the data are correlated, and has no stable preference when the data are independent.
depends_on: [M0-ROT-C02A]
boundary:
  - The candidates are a fixed list, and the data are synthetic, made on a tree that one of them restores.
  - Where the tree is in order, a pass means that scrambling it hurts, not that rotating it helps.
  - Nothing here concerns language, inventing operators, finding an unknown tree, or speed.
  - One seed decides. M0-ROT-C02C repeats the test in eight.
known:
  - P1 to P8 are the study's gates. Its figures for seed 42 were known. It failed P4, with an exact mass of 0.906.
  - Also known was that P4 fails by chance about one time in four, as the mass gathers on one candidate even when
    the losses tie. The study drew its data on a GPU, so the draw here is a new one.
  - The study's eight-seed results were known too. The sharper gates were written before any run of ours.
  - After the gates were written and before registration, all arms were tried in seed 542, where all gates
    passed; the batch of weak and scrambled was then halved to save time. The arms structured and iid were run
    in seed 42, to compare with the study, and passed P1 to P8. No gate changed.
gates:
  P1:
    says: On structured data, the exact candidates take three quarters of the mass
    check: structured.exact_mass >= 0.75
  P2:
    says: On structured data, random candidates lose to exact ones by 0.10
    check: structured.mse.random - structured.mse.exact >= 0.10
  P3:
    says: On structured data, the loss falls with the share of edges kept
    check: structured.r <= -0.70
  P4:
    says: On independent data, the exact candidates take at most half the mass
    check: iid.exact_mass <= 0.50
  P5:
    says: On independent data, exact and random candidates tie
    check: abs(iid.mse.exact - iid.mse.random) <= 0.02
  P6:
    says: Each candidate is undone by its inverse
    check: structured.echo.error < 1e-12
    validity: true
  P7:
    says: That round trip favours no candidate
    check: structured.echo.mse_variance < 1e-12
    validity: true
  P8:
    says: Each candidate holds all 127 nodes
    check: structured.echo.distinct_nodes == 127
    validity: true
  exact_is_exact:
    says: The exact candidates keep every edge
    check: structured.exact_edges_kept == 1
    validity: true
  no_leak:
    says: Independent nodes cannot be predicted, so no hidden value reaches the predictor
    check: iid.mse.exact >= 0.97
    validity: true
  no_iid_bias:
    says: On independent data, at most 40% of 64 separate selectors choose an exact candidate; chance is near 25%
    check: iid.replica_exact_share <= 0.40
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
  published: [P1, P2, P3, P4, P5]
  sharper: [no_iid_bias, no_iid_advantage, weak_correlation, identity_ties, restores_the_tree]
