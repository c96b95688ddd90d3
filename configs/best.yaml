# Every measure at its best: k, rule and parameters are tuned on a validation part of each fold's
# training ratings, with the same budget for all. For other data: --set dataset=jester-3
dataset: ml-100k
split: {method: auto}   # the publisher's folds where there are any, else 5 seeded folds
measures: [ipss_plus, ipss, jmsd, wpcc, acc, cosine, centred_cosine, pearson_baseline]
against: ipss_plus
tune:
  aim: rmse             # or mae, ndcg, precision, recall
  budget: 40            # candidates for each measure and fold
  validation: 0.2
