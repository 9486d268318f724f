"""Takes, bakes and emitters."""
