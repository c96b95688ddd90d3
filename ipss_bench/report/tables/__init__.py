"""Tables, built once for the terminal, the page and LaTeX."""
