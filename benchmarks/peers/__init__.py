"""The same jobs in other tools. Each module is a program that takes one `Task` as JSON."""
