"""DICOM structured reports, through highdicom."""
