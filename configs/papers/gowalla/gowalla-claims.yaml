paper:
  title: RP3β and GF-CF on Gowalla
  citation: Anelli et al., RecSys 2023, for RP3β; Shen et al., CIKM 2021, and the BARS benchmark, for GF-CF
  note: We confirmed RP3β's settings in its authors' repository, but have not checked its two figures against the paper.
datasets: [gowalla]
claims:
  - {id: rp3beta-recall, measure: rp3beta, metric: recall, n: 20, value: 0.1829, tolerance: 0.001}
  - {id: rp3beta-ndcg, measure: rp3beta, metric: ndcg, n: 20, value: 0.1520, tolerance: 0.001}
  - {id: gf-cf-recall, measure: gf-cf, metric: recall, n: 20, value: 0.1849, tolerance: 0.001}
  - {id: gf-cf-ndcg, measure: gf-cf, metric: ndcg, n: 20, value: 0.1518, tolerance: 0.001}
