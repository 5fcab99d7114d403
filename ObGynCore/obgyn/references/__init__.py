"""Published reference charts. None answers outside its range."""
