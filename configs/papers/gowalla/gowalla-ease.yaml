# EASE on LightGCN's split of Gowalla. It inverts a dense matrix of 6.7 GB, which takes minutes.
dataset: gowalla
split: published
models:
  - {name: ease, l2: 80}
ranking: {n: 20, metrics: [recall, ndcg], recall: per_user}
claims: gowalla-ease-claims.yaml
