"""Every format, to and from `Document`. `registry.py` lists them."""
