"""Loading prefabs from model files, and unloading them."""
