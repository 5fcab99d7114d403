"""DICOM reports and segmentations, and sending them to a PACS."""
