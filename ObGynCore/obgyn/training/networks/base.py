"""What the networks of all families share."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn

from obgyn.errors import ModelError
from obgyn.geometry.shapes import Floats, Pixels
from obgyn.messages import Message
from obgyn.models.card import Architecture

_LONGEST_REASON = 200
"""Characters of a library's error that are shown. One lists every encoder that there is."""


class Network(nn.Module):
    """Grey images of 0 to 255, shaped (n, 1, height, width), to a tuple of outputs."""

    output_names: tuple[str, ...] = ("maps", "scores")
    """In the ONNX file."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture = architecture


class TorchPredictor:
    """A network with maps and scores, behind the interface that the finders use."""

    def __init__(self, network: Network) -> None:
        self.network = network.eval()
        self.architecture = network.architecture

    def predict(self, images: Pixels) -> tuple[Floats, Floats]:
        """Images shaped (n, height, width) to the logits of maps and of scores."""
        device = next(self.network.parameters()).device
        with torch.inference_mode():
            maps, scores = self.network(torch.from_numpy(images[:, None]).to(device, torch.float32))
        return maps.cpu().numpy(), scores.cpu().numpy()


def signed_unit_range(image: Tensor) -> Tensor:
    """Greys of 0 to 255 as values of -1 to 1."""
    return image / 127.5 - 1


@contextmanager
def building(encoder: str) -> Iterator[None]:
    """Turn a library's failure to build on an encoder into an error that says what to do."""
    try:
        yield
    except OSError as error:
        raise ModelError(
            Message(
                "The weights of {encoder} can't be fetched. Offline, set pretrained=false. {error}",
                encoder=encoder,
                error=error,
            )
        ) from error
    except (KeyError, RuntimeError, ValueError, TypeError) as error:
        raise ModelError(
            Message(
                "This network can't be built on the encoder {encoder}: {reason}",
                encoder=encoder,
                reason=str(error)[:_LONGEST_REASON],
            )
        ) from error
