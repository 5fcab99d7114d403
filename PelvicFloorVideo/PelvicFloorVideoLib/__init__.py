"""The logic and the panel section of PelvicFloorVideo."""
