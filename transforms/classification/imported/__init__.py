"""Linear models that were trained elsewhere, as a table of term, label and weight."""
