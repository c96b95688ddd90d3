# LensKit: ItemKNNScorer(), on explicit ratings. With predictor.user_based, UserKNNScorer().
dataset: ml-100k
split: {method: auto}
measures: [centred_cosine]
predictor: {rule: mean_centred, fallback: bias}   # LensKit's pipeline falls back on a bias model of its own
k: [20]
ranking: {k: [20], score: [prediction]}
