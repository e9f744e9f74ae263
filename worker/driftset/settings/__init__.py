"""Every option, defined once, in groups that the commands and the Python API share."""
