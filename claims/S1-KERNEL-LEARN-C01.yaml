id: S1-KERNEL-LEARN-C01
statement: >-
  From examples of input and output heaps, gradient descent recovers three weights that all triples of node,
  left child and right child share, and leaves the inputs as they are.
boundary:
  - One linear kernel on 7 scalar nodes, where the data come from a kernel of the very same form.
  - Nothing here concerns language, several kernels or models that are not linear.
known:
  - G1 to G6 are the study's gates. Its figures for seed 3901 were known, and it passed all six.
  - Also known was that the per-node model and a dense 7-to-3 map solve the clean task, and that [1, 1, 1]
    cannot tell left from right.
  - The sharper thresholds come from calculation, before any run. On 16 noisy heaps, least squares should leave
    the shared kernel 0.27 of the per-node model's error and 0.08 of the dense map's.
  - After the gates were written and before registration, all arms were tried in seed 5901, where all gates
    passed, and the arm symmetric in seed 3901, to compare with the study. No gate changed.
gates:
  G1:
    says: Training moves the weights
    check: symmetric.shared.moved > 0.5
  G2:
    says: The weights end at [1, 1, 1]
    check: symmetric.shared.weight_error < 1e-4
  G3:
    says: The learned kernel is exact on new heaps
    check: symmetric.shared.test_mse < 1e-8
  G4:
    says: It is exact outside the training range too
    check: symmetric.shared.far_mse < 1e-8
  G5:
    says: A kernel that reads the wrong addresses fails
    check: symmetric.wrong_address.test_mse > max(0.05, 1000 * symmetric.shared.test_mse)
  G6:
    says: A model that sees only the node and the heap's mean fails
    check: symmetric.flat.test_mse > max(0.05, 1000 * symmetric.shared.test_mse)
  worked_examples:
    says: The operator turns [1, ..., 7] into what pencil and paper give, for both kernels
    check: >-
      all(symmetric.example == [6, 11, 16, 4, 5, 6, 7])
      and all(asymmetric.example == [0.75, 2.25, 3.75, 4, 5, 6, 7])
    validity: true
  inputs_unchanged:
    says: Neither the operator nor training alters the input heaps
    check: symmetric.inputs_unchanged and asymmetric.inputs_unchanged
    validity: true
  recovers_asymmetric:
    says: The weights end at [0.5, 1.25, -0.75], from a start that does not solve the task
    check: asymmetric.shared.weight_error < 1e-4 and asymmetric.shared.untrained_mse > 0.05
    control: {asymmetric: unshared}
  slot_order:
    says: Exchanging the learned left and right weights ruins the kernel
    check: asymmetric.shared.swapped_mse > 0.05
    control: {asymmetric: symmetric}
  fair_baselines:
    says: The dense map and the per-node kernels see all they need, and solve the clean task
    check: asymmetric.dense.test_mse < 1e-8 and asymmetric.per_node.test_mse < 1e-8
  beats_dense:
    says: On 16 noisy heaps, the shared kernel has at most a quarter of the dense map's error
    check: asymmetric.shared.scarce_mse <= 0.25 * asymmetric.dense.scarce_mse
    control: {asymmetric: unshared}
  beats_per_node:
    says: On 16 noisy heaps, it has at most half the error of per-node kernels
    check: asymmetric.shared.scarce_mse <= 0.5 * asymmetric.per_node.scarce_mse
    control: {asymmetric: unshared}
conclusions:
  published: [G1, G2, G3, G4, G5, G6]
  sharper: [recovers_asymmetric, slot_order, fair_baselines, beats_dense, beats_per_node]
