# The paper's eight measures on seeded synthetic ratings. It needs no network.
dataset: synthetic
split: {method: kfold, folds: 3, seed: 0}
measures: [cc, pcc, acc, cpcc, wpcc, spcc, jmsd, ipss]
