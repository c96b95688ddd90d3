dataset: {path: synthetic.csv, scale: [1, 5]}
measures: [cc, ipss]
split: {folds: 2}
k: 10
ranking: {n: 10, score: weighted_sum}
