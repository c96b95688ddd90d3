# Surprise: KNNWithMeans(sim_options={"user_based": False})
dataset: ml-100k
split: {method: auto}
measures: [msd]
predictor: {rule: mean_centred}
k: [40]
ranking: null
