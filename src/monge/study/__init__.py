"""From files and a label table to prepared specimens. All jobs share it."""
