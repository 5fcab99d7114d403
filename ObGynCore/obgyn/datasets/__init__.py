"""Datasets: labelled stills to train and test on, from approved cases or from other programs."""
