"""Reading scans, and knowing their scale."""
