from ipss_bench.results.schema import DIGITS  # noqa: F401
