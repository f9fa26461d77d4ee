"""What every floor needs: checks of arguments, resources, progress and optional dependencies."""
