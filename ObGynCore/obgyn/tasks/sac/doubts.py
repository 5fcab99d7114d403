"""What the finder may doubt about a sac. It is apart so that reading it loads no model."""

from obgyn.messages import Message

OTHER_FLUID_SPACE = Message("It may be another fluid space, such as a cyst or the bladder.")
FAINT_EDGE = Message("The edge of the fluid is faint.")
AT_IMAGE_EDGE = Message("The sac reaches the edge of the image.")
SECOND_SAC = Message("There may be a second sac: a click picks one, and another adds a twin.")
