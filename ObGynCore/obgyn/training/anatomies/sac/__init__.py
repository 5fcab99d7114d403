"""The sac model, which learns from simulated sacs."""
