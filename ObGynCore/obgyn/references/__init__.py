"""Published reference charts and formulas. None answers outside its range."""
