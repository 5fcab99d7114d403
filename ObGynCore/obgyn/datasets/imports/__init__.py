"""Importers: each turns a source into readings for `write_dataset`."""
