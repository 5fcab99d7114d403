"""The logic and the panel of UterusKeypoints."""
