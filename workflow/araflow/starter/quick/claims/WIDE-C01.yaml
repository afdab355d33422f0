# yaml-language-server: $schema=../schemas/claim.json
id: WIDE-C01
statement: A wider random-feature classifier lowers test NLL.
boundary: [Says nothing about data other than this checkerboard.]
gates:
  gain:
    says: Wide beats the baseline by 0.05
    check: baseline.nll - wide.nll >= 0.05
    seeds: interval
  winners:
    check: wide.nll < baseline.nll
    seeds: 8/8
  finite:
    check: wide.finite and baseline.finite
    validity: true
