"""The C10k benchmarks, which start servers and clients on loopback and measure them."""
