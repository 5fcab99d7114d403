"""Every task, by name."""

from pkgutil import resolve_name

from obgyn.tasks.task import Task

_DECLARATIONS = (
    "obgyn.tasks.head.task:TASK",
    "obgyn.tasks.abdomen.task:TASK",
    "obgyn.tasks.femur.task:TASK",
    "obgyn.tasks.crl.task:TASK",
    "obgyn.tasks.sac.task:TASK",
    "obgyn.tasks.sac.third_diameter:TASK",
    "obgyn.tasks.nuchal.task:TASK",
    "obgyn.tasks.pelvic_floor.task:TASK",
    "obgyn.tasks.uterus.task:TASK",
)
"""In the order of the panel's choices, and of a report's rows."""

TASKS: dict[str, Task] = {task.name: task for task in map(resolve_name, _DECLARATIONS)}
