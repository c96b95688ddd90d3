"""The work behind `make figures`, `make record` and `make reproduce`. Run them from the checkout."""
