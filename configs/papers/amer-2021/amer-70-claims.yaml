# From the authors' workbook for MovieLens 100K, at r = 0.7.
paper:
  title: SMD and eight other measures, user-based
  citation: Amer, Abdalla and Nguyen, Knowledge-Based Systems 217, 2021
datasets: [ml-100k]
protocols:
  inferred: {predictor.user_based: true, predictor.rule: mean_centred, predictor.negatives: keep, errors: covered}
claims:
  - {id: cc, measure: cc, metric: mae, k: all, value: 0.7735, tolerance: 0.01}
  - {id: cpcc, measure: cpcc, metric: mae, k: all, value: 0.7896, tolerance: 0.01}
  - {id: resnick, measure: resnick, metric: mae, k: all, value: 0.8095, tolerance: 0.01}
  - {id: jmsd, measure: jmsd, metric: mae, k: all, value: 0.7709, tolerance: 0.01}
  - {id: nhsm, measure: nhsm, metric: mae, k: all, value: 0.7728, tolerance: 0.01}
  - {id: pip, measure: pip, metric: mae, k: all, value: 0.7727, tolerance: 0.01}
  - {id: ta, measure: ta, metric: mae, k: all, value: 0.7726, tolerance: 0.01}
  - {id: taj, measure: taj, metric: mae, k: all, value: 0.7705, tolerance: 0.01}
  - {id: smd, measure: smd, metric: mae, k: all, value: 0.7737, tolerance: 0.01}
