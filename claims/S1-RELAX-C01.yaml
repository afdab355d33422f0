id: S1-RELAX-C01
statement: >-
  Gradient descent on an energy of the node values brings a heap to a state of low energy, while the addresses
  stay fixed and no parameter changes.
boundary:
  - The energies are convex quadratics written by hand, on heaps of 3 and 7 nodes.
  - Nothing is learned, and nothing here concerns language or other models.
known:
  - G1 to G3 are the study's gates. Its figures for seed 3801 were known, and it passed all three.
  - Also known was that without anchors the worst energy ratio is 5.7e-8 on the study's leaves.
  - The two rate bounds come from the smallest Hessian eigenvalues, 1.7 with anchors and 1 without, which give
    0.915^320 and 0.95^320. No sharper gate had been run.
  - After the gates were written and before registration, all arms were tried in seed 5801, where all gates
    passed, and the arm anchored in seed 3801, to compare with the study. No gate changed.
gates:
  G1:
    says: The scalar heap sheds 98% of its energy
    check: anchored.scalar.energy_ratio < 0.02
  G2:
    says: The vector heap sheds 98% of its energy from each of 32 starts
    check: anchored.vector.worst_energy_ratio < 0.02
  G3:
    says: From each start, the inner nodes end over 0.5 nearer to the centroids of their leaves
    check: anchored.vector.least_error_drop > 0.5
  leaves_fixed:
    says: Relaxation moves no leaf
    check: anchored.vector.leaf_drift == 0 and anchor_free.vector.leaf_drift == 0
    validity: true
  minimum_at_centroids:
    says: The parent energy vanishes when each node is the mean of its leaves
    check: anchor_free.vector.centroid_energy < 1e-24
    validity: true
  anchored_rate:
    says: With anchors, the energy falls as fast as its curvature demands
    check: anchored.vector.worst_energy_ratio <= 4.52e-13
    control: {anchored: anchor_free}
  anchor_free_rate:
    says: Without anchors, and with new leaves for each start, it does so too
    check: anchor_free.vector.worst_energy_ratio <= 7.44e-8
  finds_centroids:
    says: Without anchors, every start ends within 0.01 of centroids that the energy never names
    check: anchor_free.vector.worst_final_error < 0.01
    control: {anchor_free: miswired}
  both_scalar_terms:
    says: The scalar heap also settles when its root starts away from the mean of its children
    check: anchor_free.scalar.start_parent_energy >= 1 and anchor_free.scalar.energy_ratio < 1e-20
    control: {anchor_free: anchored}
conclusions:
  published: [G1, G2, G3]
  sharper: [anchored_rate, anchor_free_rate, finds_centroids, both_scalar_terms]
