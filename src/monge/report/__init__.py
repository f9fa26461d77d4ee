"""The pages that the commands write. The commands are their interface."""
