"""The state machine that takes random steps on the record (docs/architecture.md)."""
