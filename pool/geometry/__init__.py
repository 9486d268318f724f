"""The NumPy maths that emitters, scatters and bakes share."""
