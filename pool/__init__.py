"""All behaviour of Prefab Pool. Nothing here registers a class or draws."""
