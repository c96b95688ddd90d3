"""Everything drawn, typeset or compared from a result folder. Nothing here computes a result."""
