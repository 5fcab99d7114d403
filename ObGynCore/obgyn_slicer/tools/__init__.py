"""What the user does to the open case: scale, propose, draw and plot."""
