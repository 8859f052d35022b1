"""The replay in a report: the data that it shows, and the scripts that replay.jinja joins into one module."""
