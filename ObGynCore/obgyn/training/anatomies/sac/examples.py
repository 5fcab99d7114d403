"""The sac model's examples. One map marks sacs anywhere; another, the fluid space in the middle.

Every chance and range was chosen by hand.
"""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple, Self

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from obgyn.datasets.dataset import Dataset, Item
from obgyn.geometry.shapes import Floats, Pixels, bounds
from obgyn.geometry.views import View
from obgyn.models.recipes import Schedule
from obgyn.tasks.sac.parts import SACS
from obgyn.training import sources
from obgyn.training.anatomies.sac.scenes import SIZE, Scene, simulate
from obgyn.training.draws import any_of, happens, log_uniform, weighted_index
from obgyn.training.examples import Example, architecture_for
from obgyn.training.losses import SoftDiceLoss
from obgyn.training.networks.compact import SHIPPED_ENCODER
from obgyn.training.pictures import OnDemand, read_frame, read_pictures, scan_area_view
from obgyn.training.shipped import ShippedSet
from obgyn.training.targets.base import Encoded
from obgyn.training.targets.classes import ClassTarget
from obgyn.training.targets.mask import MaskTarget, paint, shrunk
from obgyn.training.transforms.base import Compose, Sometimes
from obgyn.training.transforms.greys import WHITE, LowResolution, restyled
from obgyn.training.transforms.screen import ScreenClutter
from obgyn.training.transforms.spatial import Mirror, Shift, Stretch, Turn, Zoom
from obgyn.training.transforms.ultrasound import OtherScanner

_SCENE_COUNT = 6000
_SCENE_AREA = (0, 0, *SIZE)
_WITHOUT_SAC_CHANCE = 0.14
"""How often an example is a real picture with nothing set into it."""
_CENTRED_CHANCE = 0.62
_WHOLE_SPACE_CHANCE = 0.6
"""How often a centred view fits its fluid space. The others are of any size, about a click."""
_SMALLEST_CENTRED_AREA_PX = 60
_SAC_PREFERENCE = 3
"""A sac is centred on so many times as often as another space of its size."""

_MASK_LOSS = SoftDiceLoss(cross_entropy_weight=3, smoothing=20)
_SACS = MaskTarget("sacs", ("sac",), criterion=_MASK_LOSS)
_MIDDLE = MaskTarget("middle", ("middle space",), criterion=_MASK_LOSS)
_IS_SAC = ClassTarget("is sac", ("sac in the middle",), weight=0.6, smoothing=0.04)

_TISSUE_PLACEMENT = Compose(Zoom(0.55, 1), Turn(degrees=20), Stretch(1.1), Mirror())
_WIDE_PLACEMENT = Compose(Shift(spread_px=10), Zoom(0.7, 1.4))
_CLOSE_PLACEMENT = Compose(Shift(spread_px=7), Zoom(1.1, 2.1))
_POSE = Compose(Turn(degrees=20), Stretch(1.1), Mirror(left_right=0.5, up_down=0.15))
_RESOLUTION = Sometimes(0.4, LowResolution(share=(0.3, 0.6)))
_LOOK = Compose(
    Sometimes(0.5, OtherScanner(strength=0.9), otherwise=OtherScanner(strength=0.3)),
    Sometimes(0.4, ScreenClutter()),
)


class _Shot(NamedTuple):
    """A view of a scene, and what is known to lie in its middle."""

    scene: Scene
    view: View
    middle_label: int = 0
    """Of the fluid space that it is centred on, if any."""
    is_centred: bool = False


class SacSet(ShippedSet):
    """Simulated sacs and decoys in real ultrasound, or a site's own sacs."""

    task = "sac"
    heads = (_SACS, _MIDDLE, _IS_SAC)
    architecture = architecture_for(heads, SHIPPED_ENCODER, (64, 40, 24, 12), (160, 160))
    schedule = Schedule(steps=4000)
    training_data = (
        "Simulated sacs, cysts, bladders and vessels, set into real ultrasound. "
        "No real sac or cyst",
        f"{sources.FETAL_PLANES} (as background and as other anatomy)",
        f"{sources.HC18} (as background and as other anatomy)",
        f"{sources.NUCHAL} (as background and as other anatomy)",
        f"{sources.PELVIC_FLOOR} (as background and as other anatomy)",
    )
    limits = (
        "It has never been trained on a real sac, or tested on a labelled one.",
        "It can't tell where a sac lies: an ectopic sac, a pseudosac or a corpus luteum "
        "may be outlined as one.",
    )
    keeps_scores = False  # They were learned on simulated sacs.

    def __init__(
        self,
        labelled: Sequence[Scene] = (),
        tissue: Sequence[Pixels] = (),
        without_sac: Sequence[Pixels] = (),
    ) -> None:
        """Without `labelled` scenes, they are simulated in `tissue`."""
        self.labelled = labelled
        self.tissue = tissue
        self.without_sac = without_sac
        self._simulated: dict[int, Scene] = {}

    @classmethod
    def public(cls, data: Path) -> Self:
        """The set of the `train` splits under the folder of public data."""
        tissue_paths = sources.fetal_planes(data, "train", "abdomen", "femur", "thorax")
        tissue_paths += sources.pelvic_frames(data, "train")[::8]
        other_paths = sources.fetal_planes(data, "train", "head")
        other_paths += sources.nuchal_planes(data, "train")[::10]
        other_paths += sources.hc18_paths(data, "train")[::6]
        tissue = _at_scene_size(tissue_paths)
        return cls(tissue=tissue, without_sac=tissue + _at_scene_size(other_paths))

    @classmethod
    def of(cls, dataset: Dataset, items: Sequence[Item]) -> Self:
        """The set of a site's cases."""

        def read(item: Item) -> Scene:
            frame = read_frame(dataset, item)
            view = scan_area_view(frame, item, SIZE)
            names: list[str] = [sac.outline for sac in SACS if sac.outline in item.shapes]
            mask_labels = {name: label for label, name in enumerate(names, 1)}
            labels = paint(item.shapes, mask_labels, view)
            return Scene(view.sample(frame), labels, frozenset(mask_labels.values()))

        return cls(labelled=OnDemand(items, read))

    def draw(self, rng: Generator) -> Example:
        """A wide view of a scene, or one that is centred on a fluid space or a dark spot."""
        scene, view, middle_label, is_centred = self._shot(rng)
        view = _POSE(view, rng)
        frame = restyled(scene.frame, _RESOLUTION, rng)
        image = restyled(view.sample(frame), _LOOK, rng)

        has_middle = middle_label > 0
        middle = (scene.labels == middle_label) & has_middle
        wanted = {
            _SACS.name: Encoded.of([self._shares(scene.sac_mask, view)], 1),
            _MIDDLE.name: Encoded.of([self._shares(middle, view)], has_middle),
            _IS_SAC.name: Encoded.of([middle_label in scene.sac_labels], [is_centred]),
        }
        return Example(image, wanted)

    def _shares(self, region: NDArray[np.bool_], view: View) -> Floats:
        seen = view.sample(region.astype(np.uint8) * WHITE)
        return shrunk(seen, self.architecture.map_size) / WHITE

    def _shot(self, rng: Generator) -> _Shot:
        size = self.architecture.input_size
        is_centred = happens(rng, _CENTRED_CHANCE)
        if self.labelled:
            scene = any_of(rng, self.labelled)
        elif happens(rng, _WITHOUT_SAC_CHANCE):
            frame = any_of(rng, self.without_sac)
            scene = Scene(frame, np.zeros_like(frame))
            if is_centred:
                view = View.around(_dark_spot(frame, rng), log_uniform(rng, 0.25, 1.6), size)
                return _Shot(scene, view, is_centred=True)
        else:
            scene = self._simulated_scene(int(rng.integers(_SCENE_COUNT)))

        weights = _centring_weights(scene)
        if is_centred and weights.any():
            label = weighted_index(rng, weights)
            view = _centred_view(np.asarray(scene.labels == label, np.uint8), size, rng)
            return _Shot(scene, view, label, is_centred=True)
        return _Shot(scene, _WIDE_PLACEMENT(View.fitting(_SCENE_AREA, size), rng))

    def _simulated_scene(self, number: int) -> Scene:
        """Each scene is made once, from its number alone."""
        if number not in self._simulated:
            rng = np.random.default_rng(number)
            whole = View.fitting(_SCENE_AREA, SIZE)
            background = _TISSUE_PLACEMENT(whole, rng).sample(any_of(rng, self.tissue))
            donor = _TISSUE_PLACEMENT(whole, rng).sample(any_of(rng, self.tissue))
            self._simulated[number] = simulate(rng, background, donor)
        return self._simulated[number]


def _at_scene_size(paths: Sequence[Path]) -> list[Pixels]:
    return [View.fitting(each.area, SIZE).sample(each.frame) for each in read_pictures(paths)]


def _centring_weights(scene: Scene) -> Floats:
    """By label, how often a fluid space is put in the middle of a view."""
    areas_px = np.bincount(scene.labels.ravel())
    weights = np.sqrt(areas_px) * (areas_px > _SMALLEST_CENTRED_AREA_PX)
    weights[0] = 0
    weights[np.isin(np.arange(len(weights)), list(scene.sac_labels))] *= _SAC_PREFERENCE
    return np.asarray(weights)


def _centred_view(space: Pixels, size: tuple[int, int], rng: Generator) -> View:
    """A close view of a whole fluid space, or a view of any size about a click in it."""
    points = np.argwhere(space)[:, ::-1]
    close = View.fitting(bounds(points), size)
    if happens(rng, _WHOLE_SPACE_CHANCE):
        return _CLOSE_PLACEMENT(close, rng)
    depths_px = cv2.distanceTransform(space, cv2.DIST_L2, 3)[space > 0].astype(float)
    click = points[weighted_index(rng, depths_px**2)]
    finest_step = max(0.9, close.axes[0, 0])
    return View.around(click, log_uniform(rng, finest_step, 2.8), size)


def _dark_spot(frame: Pixels, rng: Generator) -> tuple[int, int]:
    """A place that is darker than its surroundings, where a false sac would be found."""
    greys = frame.astype(np.float32)
    surroundings = cv2.blur(greys, (45, 45))
    spots = cv2.blur(greys, (9, 9))
    darkness = np.maximum(surroundings - spots, 0).astype(float)
    weights = darkness.ravel() ** 3 + 1e-9  # A blank picture too has some place.
    row, column = divmod(weighted_index(rng, weights), frame.shape[1])
    return column, row
