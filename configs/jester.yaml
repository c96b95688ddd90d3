# The paper's Jester experiment (Figures 2 and 4), under the inferred protocol.
# We chose this protocol because it resembles the paper's results, so agreement is no confirmation.
dataset: jester-3
split: {method: kfold, folds: 5, seed: 0}
measures: [cc, pcc, acc, cpcc, wpcc, spcc, jmsd, ipss]
predictor:
  neighbours: rated   # the k most similar among the items the user rated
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
