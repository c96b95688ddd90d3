# ipss_plus with one part taken out at a time. Each variant is tuned with the same budget.
dataset: ml-100k
split: {method: auto}
measures:
  - ipss_plus
  - {name: ipss_plus, label: no overlap, power: 0}
  - {name: ipss_plus, label: no agreement, doubt: 1.0e+12, prior: 1}
  - {name: ipss_plus, label: no prior, prior: 0}
  - {name: ipss_plus, label: no doubt, doubt: 0}
  - {name: ipss_plus, label: no activity, activity: false}
  - {name: ipss_plus, label: square-root popularity, popularity: 0.5}
  - {name: ipss, label: ipss as printed, iif: corated}
against: ipss_plus
tune: {aim: rmse, budget: 40}
