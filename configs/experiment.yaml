# Your measure against the usual rivals. Run it with: ipss-bench run experiment.yaml
# Only `dataset` is required, and paths are relative to this file.

dataset: synthetic                # generated ratings; or ml-100k, jester-3, ...
# dataset: {path: ratings.csv, scale: [1, 5]}   # check it with: ipss-bench describe ratings.csv

split: {method: kfold, folds: 5, seed: 0}       # or holdout, leave_one_out, temporal, {method: given, test: test.csv}

measures:                         # `ipss-bench measures` lists the built-in ones
  - my_measures.py:closeness      # naming a file runs that file
  - ipss
  - pcc
  - jmsd
  - cosine
  - pearson_baseline
  # - {name: wpcc, h: [25, 50, 100]}            # a list sweeps a parameter
# models: [ease, als]             # learned models, on the same folds
against: closeness                # every other measure is tested against this one

predictor:
  user_based: false               # true compares users
  neighbours: rated               # or global
  negatives: drop                 # or keep
  rule: weighted_mean             # or mean_centred, z_score, baseline
  round: null                     # 1 rounds to whole stars
k: [5, 10, 20, 30, 40, 50]

ranking:                          # `ranking: null` skips top-N
  k: [10]
  n: [5, 10, 20, 50]
  score: [prediction, weighted_sum]
  metrics: [precision, recall, ndcg]            # or f1, map, mrr, hit_rate, item_coverage, novelty, gini
  relevant: null                  # or the least rating that counts as relevant
