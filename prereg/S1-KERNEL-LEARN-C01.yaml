claim: S1-KERNEL-LEARN-C01
run: {python: "treeheap.experiments.kernel_learning:experiment"}
params:
  splits: [[512, 3], [256, 3], [256, 10]] # heaps and largest value: training, test, out of range
  steps: 600
  rate: 0.04
  scarce_heaps: 16
  noise: 0.5
  repeats: 64 # scarce training sets, whose test errors are averaged
arms:
  symmetric: {kernel: [1, 1, 1]}
  asymmetric: {kernel: [0.5, 1.25, -0.75]}
  unshared: {kernel: [[0.5, 1.25, -0.75], [1.25, -0.75, 0.5], [-0.75, 0.5, 1.25]]} # one for each inner node
seeds: [3901, 3911, 3921]
metrics: [shared, wrong_address, per_node, flat, dense, example, inputs_unchanged]
resources: {gpu: 0, runs_per_job: 16}
