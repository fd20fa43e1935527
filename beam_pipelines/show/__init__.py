"""Looking at a result or a model, in a terminal or as a web page. Runs no pipeline."""
