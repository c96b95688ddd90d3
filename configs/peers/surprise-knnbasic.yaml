# Surprise: KNNBasic(sim_options={"user_based": False})
dataset: ml-100k
split: {method: auto}
measures: [msd]   # its cosine is cc, and its pearson is pcc
predictor: {rule: weighted_mean, fallback: overall}
k: [40]
ranking: null
