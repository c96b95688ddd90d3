# The paper's MovieLens experiment (Figures 1 and 3), under the inferred protocol.
# We chose this protocol because it resembles the paper's results, so agreement is no confirmation.
dataset: ml-100k
split: {method: published} # the publisher's folds u1 to u5
measures: [cc, pcc, acc, cpcc, wpcc, spcc, jmsd, ipss]
predictor:
  neighbours: rated   # the k most similar among the items the user rated
  negatives: drop     # use positive similarities only
  rule: weighted_mean # the paper's Eq. 1
  round: 1            # to whole stars
k: [5, 10, 15, 20, 25, 30, 35, 40, 45, 50]
ranking:
  k: [10]
  n: [5, 10, 15, 20, 25, 30, 35, 40, 45, 50]
  score: [prediction, weighted_sum]
  relevant: null      # every test rating counts as relevant
  recall: pooled      # all hits over all test ratings, as the paper defines it
claims: movielens-claims.yaml
