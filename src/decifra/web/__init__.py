"""The workbench: a local web server and its single-page front end, on top of the Python API."""
