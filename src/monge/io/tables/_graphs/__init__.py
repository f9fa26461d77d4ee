"""Tables that describe a graph: its edges, and its nodes' features and labels."""
