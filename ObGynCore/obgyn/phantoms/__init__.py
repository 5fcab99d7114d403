"""What the simulated scans of every anatomy share. They never give an accuracy figure."""
