"""The record: every copy of every case and examination, and which of them counts."""
