"""The logic and the panel of PelvicFloorVideo."""
