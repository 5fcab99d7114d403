"""Work around the open case: files, the examination, worklists, training and exports."""
