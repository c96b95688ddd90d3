"""The IPSS paper: its experiments, its claims, and the rules that judge them."""
