"""The linear algebra that the learned models share. It works in single precision throughout."""
