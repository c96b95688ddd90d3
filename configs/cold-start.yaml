# Cold start, which the paper claims and never tests, under the inferred protocol.
# docs/statistics.md gives the design and the rule behind the verdict.
dataset: ml-100k
measures: [cc, pcc, acc, cpcc, wpcc, spcc, jmsd, ipss]
cold_start:
  sides: [item, user]
  cohort: 100              # drawn from those with at least twice the greatest `kept`
  kept: [1, 2, 5, 10, 20]  # training ratings left to each; all of their others are tested
  seed: 0
predictor: {neighbours: rated, round: 1}
k: [10]
ranking:
  k: [10]
  n: [10]
  score: [weighted_sum]    # with one rating kept, a user's predictions are all equal
  recall: pooled
claims: cold-start-claims.yaml
