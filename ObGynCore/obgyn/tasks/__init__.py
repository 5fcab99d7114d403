"""Tasks propose shapes on a scan, and measure shapes. `obgyn.tasks.registry` lists them."""
