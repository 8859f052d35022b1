"""Reads tables as people and spreadsheets save them. Every reader of a table starts from `table.Table`."""
