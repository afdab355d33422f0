id: M0-DIFF-C01
statement: >-
  Subtracting node by node, with an inner product weighted by depth, gives heaps a norm, a distance, a cosine
  and a loss, and the gradient of that loss steers a soft write to the node where it belongs.
boundary:
  - The heaps are random numbers. Nothing here concerns language, meaning or an encoder.
  - No other model is compared.
  - The tree enters only through the depth of each node; which node is whose child plays no part.
known:
  - G1 to G11 are the study's gates. Its figures for seed 27 were known, and it passed all eleven.
  - Also known was that G8 to G11 pass without depth weights, and that G10 and G11 pass in 4 dimensions,
    where one step lifts the target's share only from 0.070 to 0.098.
  - The sharper thresholds come from calculation, before any run. Two rivals at depths 1 and 3 should split a
    write 0.659 to 0.341.
  - After the gates were written and before registration, all arms were tried in seed 527, where all gates
    passed, and the arm weighted in seed 27, to compare with the study. No gate changed.
gates:
  G1:
    says: The zero heap has no length
    check: weighted.laws.zero_norm == 0
    validity: true
  G2:
    says: A heap is at no distance from itself
    check: weighted.laws.self_distance < 1e-12
    validity: true
  G3:
    says: Distance is symmetric
    check: abs(weighted.laws.distance - weighted.laws.reverse_distance) < 1e-12
    validity: true
  G4:
    says: The triangle inequality holds
    check: weighted.laws.triangle_slack >= -1e-10
    validity: true
  G5:
    says: A heap's cosine with itself is 1
    check: abs(weighted.laws.self_cosine - 1) < 1e-12
    validity: true
  G6:
    says: A difference has the shape of a heap
    check: weighted.laws.shape_kept
    validity: true
  G7:
    says: A - B cancels B - A
    check: weighted.laws.antisymmetry_error < 1e-12
    validity: true
  G8:
    says: The slope of the loss agrees with finite differences
    check: weighted.state_gradient_error < 1e-8
    validity: true
  G9:
    says: The closed-form gradient of a soft write agrees with finite differences
    check: weighted.write.gradient_error < 1e-8 and weighted.write.gradient_relative_error < 1e-6
    validity: true
  G10:
    says: One gradient step lowers the loss
    check: weighted.write.loss_after < weighted.write.loss_before
  G11:
    says: One gradient step raises the target's share of the write
    check: weighted.write.share_after > weighted.write.share_before
  curved_gradient:
    says: The slope of the cosine, which is no quadratic, agrees with finite differences
    check: weighted.cosine_gradient_error < 1e-8
    validity: true
  reaches_every_node:
    says: A unit vector in 4 dimensions ends with 90% on its target, whichever of the 15 nodes that is
    check: weighted.worst_target_share >= 0.9
    control: {weighted: misdirected}
  depth_matters:
    says: When two nodes ask for one write, the shallower gets clearly more
    check: weighted.shallow_share - weighted.deep_share >= 0.25
    control: {weighted: unweighted}
conclusions:
  published: [G10, G11]
  sharper: [reaches_every_node, depth_matters]
