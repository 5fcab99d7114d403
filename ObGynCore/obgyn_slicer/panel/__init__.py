"""The panel that the modules share, section by section."""
