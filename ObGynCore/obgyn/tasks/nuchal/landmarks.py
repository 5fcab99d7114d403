"""The landmarks by which the midsagittal plane is recognised."""

from obgyn.messages import Message

LANDMARKS = (
    Message("thalami"),
    Message("midbrain"),
    Message("IT"),
    Message("CM"),
    Message("palate"),
    Message("nasal bone"),
    Message("nasal skin"),
    Message("nasal tip"),
)
"""In the order of the network's maps."""
