"""From the paths of lives to a heading and a pose for each frame. Nothing here touches Blender."""
