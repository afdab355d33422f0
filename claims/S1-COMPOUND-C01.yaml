id: S1-COMPOUND-C01
statement: >-
  Two word vectors, written into a zero heap by soft writes that are trained through the heap distance, retrieve the
  definition of a compound that was not trained on. They do so better than their sum, and as well as a linear map and
  an MLP of the same size, also with unseen parts. The order of the words and the learned addresses both matter.
depends_on: [M0-DIFF-C01]

boundary:
  - >-
    The values that are written come from a network like the MLP rival. So the lead over the sum does not credit the heap.
    Only the comparisons with the MLP and with random addresses can.
  - The tree enters only through the weight of each depth in the distance. Nothing here tests parents or children.
  - >-
    An unseen part is one whose stem is in no training compound. The other part is usually seen, and the embedding model
    was pretrained on text that holds both, and perhaps WordNet's definitions.
  - Masking goes by spelling, so synonyms of the parts remain. Most of the compounds are written as two words.
  - There is one split of eight files of English nouns, and one embedding model.

known:
  - >-
    The design was explored on validation compounds alone, in seeds 9001 to 9007: 59 runs of heaps, 39 of MLPs, 34 of the linear map
    and 3 with random addresses in the present form. No test compound has been embedded or scored.
  - >-
    The last three seeds gave these MRRs for seen and unseen parts: heap 0.252 and 0.238, MLP 0.250 and 0.237, linear map 0.249
    and 0.232, random addresses 0.248 and 0.235, heap with swapped words 0.220 and 0.216, sum 0.180 and 0.202. So we expect parity
    and no lead of 0.01. The gain from learned addresses, about 0.004, may be lost in the noise. The gates were written after this.
  - >-
    Lowering the distance to the right definition alone, without contrast to the others, cost early forms of the heap, the
    linear map and the MLP 0.02 to 0.06. Whitening the vectors did not help the heap, the linear map or the sum. Centring them raised
    the sum by 0.05.
  - >-
    Tried for the heap and dropped: linear values (about 0.003 worse), 3 and 15 nodes, decays from 0.3 to 1, an address for each
    slice of a vector, gains for each node, and addresses from one word alone. Whenever the writes became sharp, the MRR
    fell by 0.01 or more, so the chosen heap spreads them almost evenly.
  - >-
    Tried for the rivals and dropped: a learned map or network on the definitions, tanh, and products of the two words. The MLP
    gained about 0.01 from a linear path and strong dropout, and the heap's values then took over that design.
  - The rehearsal was run before this plan was registered.

# MRR is the mean of 1 / rank of the right definition. We take 0.01 as the smallest difference between models that matters.
gates:
  same_size:
    says: The parameters of the heap, the linear map and the MLP are within 1% of each other
    check: >-
      max(heap.parameters, linear.parameters, mlp.parameters)
      / min(heap.parameters, linear.parameters, mlp.parameters) <= 1.01
    stages: [main]
    validity: true
  finite:
    says: All gradients are finite
    check: all(heap.finite, linear.finite, mlp.finite, random_addresses.finite)
    validity: true
  beats_sum:
    says: The heap's MRR is 0.01 above that of the sum, with seen and with unseen parts
    check: heap.mrr - summed.mrr >= 0.01
    seeds: interval
    tasks: every
  matches_linear:
    says: It trails the linear map by at most 0.01, in both tasks
    check: heap.mrr - linear.mrr >= -0.01
    seeds: interval
    tasks: every
  matches_mlp:
    says: It trails the MLP by at most 0.01, in both tasks
    check: heap.mrr - mlp.mrr >= -0.01
    seeds: interval
    tasks: every
  order_matters:
    says: Swapping the two words costs the trained heap 0.01, on average over the tasks
    check: heap.mrr - heap.swapped_mrr >= 0.01
    seeds: interval
    tasks: mean
  addresses_matter:
    says: It beats a heap that is trained with random addresses, on average over the tasks
    check: heap.mrr - random_addresses.mrr > 0
    seeds: interval
    tasks: mean
  beats_linear:
    says: It leads the linear map by 0.01, on average over the tasks
    check: heap.mrr - linear.mrr >= 0.01
    seeds: interval
    tasks: mean
  beats_mlp:
    says: It leads the MLP by 0.01, on average over the tasks
    check: heap.mrr - mlp.mrr >= 0.01
    seeds: interval
    tasks: mean

conclusions:
  composition: [beats_sum, matches_linear, matches_mlp, order_matters, addresses_matter]
  parity: [beats_sum, matches_linear, matches_mlp]
  superiority: [beats_sum, beats_linear, beats_mlp, order_matters, addresses_matter]

tables:
  main: {metrics: [mrr, swapped_mrr, top1, top10], best: max, digits: 3}

report:
  heap_top1: heap.top1
  heap_top10: heap.top10
  largest_share_of_a_write: heap.largest_share
  cost_of_swapping_for_the_mlp: mlp.mrr - mlp.swapped_mrr
