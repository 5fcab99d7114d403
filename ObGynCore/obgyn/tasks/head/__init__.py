"""The fetal head: HC, BPD and OFD from an ellipse on the skull."""
