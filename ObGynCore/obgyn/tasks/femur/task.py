"""The femur's task: one ruler."""

from obgyn.messages import Message
from obgyn.results.codes import loinc
from obgyn.results.quantity import Biometry, Quantity, Section
from obgyn.tasks.one_shape import ruler_task

FL = Quantity(
    "FL",
    Message("FL"),
    shapes=("FL",),
    plausible=(3, 100),
    biometry=Biometry.FL,
    code=loinc("11963-6", "Femur Length"),
    section=Section.BIOMETRY,
)

TASK = ruler_task(
    "femur",
    Message("Femur: FL"),
    FL,
    Message("Click both ends of the shaft, without the distal epiphysis."),
)
