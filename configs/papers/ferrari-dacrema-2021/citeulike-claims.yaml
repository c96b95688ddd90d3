# Recall@50 from the appendix's tables 16, 23 and 24.
paper:
  title: Baselines on CiteULike-a
  citation: Ferrari Dacrema, Boglio, Cremonesi and Jannach, ACM Transactions on Information Systems 39(2), 2021
datasets: [citeulike-a]
claims:
  - {id: popularity, measure: popularity, metric: recall, n: 50, value: 0.0040, tolerance: 0.0015}
  - {id: item-cosine, measure: item-cosine, metric: recall, n: 50, value: 0.0989, tolerance: 0.0015}
  - {id: item-dice, measure: item-dice, metric: recall, n: 50, value: 0.0945, tolerance: 0.0015}
  - {id: item-jaccard, measure: item-jaccard, metric: recall, n: 50, value: 0.0917, tolerance: 0.0015}
  - {id: item-tversky, measure: item-tversky, metric: recall, n: 50, value: 0.0990, tolerance: 0.0015}
  - {id: p3alpha, measure: p3alpha, metric: recall, n: 50, value: 0.0907, tolerance: 0.0015}
  - {id: rp3beta, measure: rp3beta, metric: recall, n: 50, value: 0.0963, tolerance: 0.0015}
  - {id: ease, measure: ease, metric: recall, n: 50, value: 0.0839, tolerance: 0.0015}
  - {id: user-jaccard, measure: user-jaccard, metric: recall, n: 50, value: 0.0806, tolerance: 0.0015}
  - {id: user-dice, measure: user-dice, metric: recall, n: 50, value: 0.0788, tolerance: 0.0015}
