"""The columnar element types, and how they cross a shuffle."""
