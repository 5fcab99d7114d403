"""The kinds of thing that a network learns, each with its encoding, loss, decoding and metric."""
