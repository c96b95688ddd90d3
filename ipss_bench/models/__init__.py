"""Recommendation models, and the interface through which experiments use them."""
