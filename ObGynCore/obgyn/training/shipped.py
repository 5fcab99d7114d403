"""The teacher of each shipped model."""

from obgyn.training.abdomen import AbdomenTeacher
from obgyn.training.head import HeadTeacher
from obgyn.training.nuchal import NuchalTeacher
from obgyn.training.pelvic_floor import PelvicFloorTeacher
from obgyn.training.sac import SacTeacher
from obgyn.training.teacher import ShippedTeacher

TEACHERS: dict[str, type[ShippedTeacher]] = {
    teacher.task: teacher
    for teacher in (HeadTeacher, AbdomenTeacher, SacTeacher, NuchalTeacher, PelvicFloorTeacher)
}
