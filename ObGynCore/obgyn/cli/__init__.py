"""The `obgyn` command."""
