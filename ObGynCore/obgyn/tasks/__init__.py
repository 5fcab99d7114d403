"""Tasks: propose shapes on a scan, and measure shapes."""

from obgyn.tasks.head import HeadTask
from obgyn.tasks.nuchal import NuchalTask
from obgyn.tasks.pelvic_floor.task import PelvicFloorTask
from obgyn.tasks.task import Task

TASKS: dict[str, Task] = {task.name: task for task in (HeadTask(), NuchalTask(), PelvicFloorTask())}
