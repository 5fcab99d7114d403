"""Every task, by name."""

from obgyn.tasks.body import AbdomenTask, CrownRumpTask, FemurTask, ThirdDiameterTask
from obgyn.tasks.head.task import HeadTask
from obgyn.tasks.nuchal.task import NuchalTask
from obgyn.tasks.pelvic_floor.task import PelvicFloorTask
from obgyn.tasks.sac.task import SacTask
from obgyn.tasks.task import Task
from obgyn.tasks.uterus.task import UterusTask

_ALL = (
    HeadTask,
    SacTask,
    ThirdDiameterTask,
    CrownRumpTask,
    AbdomenTask,
    FemurTask,
    NuchalTask,
    PelvicFloorTask,
    UterusTask,
)
TASKS: dict[str, Task] = {task.name: task() for task in _ALL}
