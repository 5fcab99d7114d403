"""What a panel shows and takes of a pregnancy."""
