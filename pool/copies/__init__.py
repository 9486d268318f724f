"""Making, moving and deleting the objects of an instance."""
