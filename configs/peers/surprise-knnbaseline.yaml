# Surprise: KNNBaseline(sim_options={"name": "pearson_baseline", "user_based": False})
dataset: ml-100k
split: {method: auto}
measures: [{name: pearson_baseline, shrinkage: 100}]
predictor: {rule: baseline, fallback: bias}
k: [40]
ranking: null
