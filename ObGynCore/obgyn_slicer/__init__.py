"""What the Slicer modules share: volumes as scans, shapes as markups, the logic and the panel."""
