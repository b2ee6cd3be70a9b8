"""Measures Usher beside its peers, on loopback. Start it with `benches/run`."""
