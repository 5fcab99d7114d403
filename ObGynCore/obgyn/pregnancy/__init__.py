"""What measurements say about a pregnancy: ages, centiles, and one examination across images."""
