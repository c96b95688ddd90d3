# The paper's Jester experiment under the literal protocol.
# This is how the paper's text reads.
dataset: jester-3
split: {method: kfold, folds: 5, seed: 0}
measures: [cc, pcc, acc, cpcc, wpcc, spcc, jmsd, ipss]
predictor:
  neighbours: global  # the item's k most similar of all, of which the rated ones count
  negatives: drop     # use positive similarities only
  rule: weighted_mean # the paper's Eq. 1
  round: null
k: [5, 10, 15, 20, 25, 30, 35, 40, 45, 50]
ranking:
  k: [10]
  n: [5, 10, 15, 20, 25, 30, 35, 40, 45, 50]
  score: [prediction, weighted_sum]
  relevant: null      # every test rating counts as relevant
  recall: pooled      # all hits over all test ratings, as the paper defines it
claims: jester-claims.yaml
