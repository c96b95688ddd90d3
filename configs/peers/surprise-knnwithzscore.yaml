# Surprise: KNNWithZScore(sim_options={"user_based": False})
dataset: ml-100k
split: {method: auto}
measures: [msd]
predictor: {rule: z_score}
k: [40]
ranking: null
