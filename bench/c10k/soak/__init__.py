"""The parts of the soak: its servers, its peers, and how it judges them."""
