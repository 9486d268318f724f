"""Writing what a scene shows to glTF, FBX, USD and Alembic."""
