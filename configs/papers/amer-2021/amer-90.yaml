# User-based MAE from Amer, Abdalla and Nguyen (2021), at their r = 0.9. docs/papers.md has the results.
# The protocol is inferred from their figures, so agreement under it is weaker evidence than it looks.
dataset: ml-100k
split: {method: holdout, fraction: 0.9, repeats: 5}   # we read r as the share tested
measures: [cc, cpcc, resnick, jmsd, nhsm, pip, ta, taj, smd]   # their Cosine, CON, Pearson and MSDJ come first
against: smd
predictor: {user_based: true, rule: mean_centred, negatives: keep}
k: all
errors: covered
ranking: null
claims: amer-90-claims.yaml
