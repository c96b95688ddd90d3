"""Time and memory of ipss-bench and its peers, each contestant in a process of its own."""
