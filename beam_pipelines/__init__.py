"""The commands: flags in, a graph of transforms out."""
