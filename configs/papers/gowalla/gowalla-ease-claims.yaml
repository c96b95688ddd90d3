paper: {title: EASE on Gowalla, citation: The BARS benchmark}
datasets: [gowalla]
claims:
  - {id: ease-recall, measure: ease, metric: recall, n: 20, value: 0.1765, tolerance: 0.001}
  - {id: ease-ndcg, measure: ease, metric: ndcg, n: 20, value: 0.1467, tolerance: 0.001}
