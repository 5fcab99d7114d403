"""The papers' networks alone, on all cores, with no reading or measuring. speed.py runs this."""

from __future__ import annotations

import io
import warnings
from functools import partial
from statistics import median

import torch

from common import ms, seconds, table
from obgyn.datasets.dataset import Item
from obgyn.geometry.shapes import Ruler
from obgyn.models.recipes import find_recipes
from obgyn.models.runtime import open_session
from obgyn.parallel import WORKERS
from obgyn.training import uterus
from obgyn.training.paper_networks import PaperNetwork
from obgyn.training.paper_teacher import architecture_of

RECIPES = {
    "sac-unet-dice": "sac",
    "sac-resunet-dice": "sac",
    "head-unet": "head",
    "pelvic-fpn": "pelvic-floor",
    "uterus-vgg": "uterus",
}
_AXIAL = Item(
    "axial", "nobody", (224, 224), {"width": Ruler.of([(0, 0), (1, 0)])}, details={"plane": "axial"}
)


def timed(name: str, task: str) -> list[str]:
    (recipe,) = find_recipes(task, [name])
    if task == "uterus":
        network = uterus.VggPair(uterus.architecture_of(recipe, [_AXIAL])).eval()
    else:
        network = PaperNetwork(architecture_of(task, recipe)).eval()
    image, file = torch.rand(1, 1, recipe.side, recipe.side), io.BytesIO()
    with torch.no_grad(), warnings.catch_warnings(action="ignore"):
        torch.onnx.export(network, (image,), file, dynamo=False, input_names=["image"])
        session = open_session(file.getvalue(), name, WORKERS)
        calls = partial(network, image), partial(session.run, None, {"image": image.numpy()})
        return [
            f"`{name}`, {recipe.side} px",
            *(ms(median([seconds(call) for _ in range(13)][3:])) for call in calls),
        ]


if __name__ == "__main__":
    table(
        ["An image, ms", "Eager torch", "ONNX Runtime"], (timed(*each) for each in RECIPES.items())
    )
