"""The logic and the panel sections of UterusKeypoints."""
