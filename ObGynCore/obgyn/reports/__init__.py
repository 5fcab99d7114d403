"""Reports for the clinic: DICOM SR and SEG, PDF, and sending to a PACS."""
