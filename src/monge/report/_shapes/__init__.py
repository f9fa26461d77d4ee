"""The shapes that LOT and the warp generate: their files, words and parts of the page."""
