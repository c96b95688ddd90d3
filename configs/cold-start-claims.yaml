# What the IPSS paper says of cold start, which it never tests. docs/claims.md explains the form.
paper:
  title: The IPSS paper
  citation: "Unconfirmed: Yu, Meng and Wu, Journal of Computer Applications 37(5), 2017"
datasets: [ml-100k]
protocols:
  inferred: {predictor.neighbours: rated, predictor.round: 1, predictor.negatives: drop, predictor.rule: weighted_mean}
  literal: {predictor.neighbours: global, predictor.round: null, predictor.negatives: drop, predictor.rule: weighted_mean}
claims:
  - {id: rmse-new-items, text: "Baselines that IPSS beats in RMSE on new items",
     measure: ipss, metric: rmse, new: items, beats: &baselines [cc, pcc, acc, cpcc, wpcc, spcc, jmsd]}
  - {id: recall-new-items, text: "Baselines that IPSS beats in recall on new items",
     measure: ipss, metric: recall, new: items, beats: *baselines}
  - {id: rmse-new-users, text: "Baselines that IPSS beats in RMSE on new users",
     measure: ipss, metric: rmse, new: users, beats: *baselines}
  - {id: recall-new-users, text: "Baselines that IPSS beats in recall on new users",
     measure: ipss, metric: recall, new: users, beats: *baselines}
