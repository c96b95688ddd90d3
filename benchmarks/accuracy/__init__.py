"""ipss-bench against the peers in accuracy, each tuned by one search with one budget on the same ratings."""
