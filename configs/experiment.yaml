# Your measure against the usual rivals. Run it with: ipss-bench run experiment.yaml
# Only `dataset` is required, and paths are relative to this file.

dataset: synthetic                # generated ratings; or ml-100k, jester-3, ...
# dataset: {path: ratings.csv, scale: [1, 5]}   # check it with: ipss-bench describe ratings.csv

split: {method: kfold, folds: 5, seed: 0}       # or holdout, temporal, {method: given, test: test.csv}

measures:                         # `ipss-bench measures` lists the built-in ones
  - my_measures.py:closeness      # naming a file runs that file
  - ipss
  - pcc
  - jmsd
  - cosine
  - pearson_baseline
  # - {name: wpcc, h: [25, 50, 100]}            # a list sweeps a parameter
against: closeness                # every other measure is tested against this one

predictor:
  neighbours: rated               # or global
  negatives: drop                 # or keep
  rule: weighted_mean             # or mean_centred, baseline
  round: null                     # 1 rounds to whole stars
k: [5, 10, 20, 30, 40, 50]

ranking:                          # `ranking: null` skips top-N
  k: [10]
  n: [5, 10, 20, 50]
  score: [prediction, weighted_sum]
  relevant: null                  # or the least rating that counts as relevant
