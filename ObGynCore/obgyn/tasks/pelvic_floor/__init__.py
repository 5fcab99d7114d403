"""The pelvic floor in the midsagittal plane, through a Valsalva manoeuvre."""
