dataset: {path: synthetic.csv, scale: [1, 5]}
measures: [cc, ipss]
split: {folds: 2}
k: [5, 10]
ranking: {n: [5, 10], score: [prediction, weighted_sum]}
