import ipss_bench as ib


def test_dir_shows_the_api_and_every_name_in_it_exists():
    assert {"ItemKNN", "Measure", "Results", "load", "run", "__version__"} <= set(dir(ib))
    assert all(getattr(ib, name) for name in dir(ib))
