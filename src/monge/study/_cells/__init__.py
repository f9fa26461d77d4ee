"""What samples of cells need: their channels, cofactors, cell types and counts of transcripts."""
