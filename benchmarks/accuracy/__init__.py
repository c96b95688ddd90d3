"""Our models against the peers themselves, all run by `ipss_bench.run` on the same ratings."""
